"""The model for the chip, which listens all the time."""
