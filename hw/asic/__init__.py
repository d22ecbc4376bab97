"""A core in the standard cells and SRAM macros of a Liberty library, or on a shuttle."""
