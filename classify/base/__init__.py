"""What every kind of model shares: its interface, its verdicts and its trainer's interface."""
