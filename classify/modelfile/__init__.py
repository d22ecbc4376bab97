"""Model files as plain data. They hold JSON and arrays, so reading one runs none of its code."""
