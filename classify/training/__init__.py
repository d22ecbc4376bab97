"""The one pipeline that trains every network for the chip."""
