"""The gate simulator, the switching activity that it counts, and the estimate of power."""
