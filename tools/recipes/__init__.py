"""One recipe for each shipped file. `python -m tools.recipes --help` tells how to run them."""
