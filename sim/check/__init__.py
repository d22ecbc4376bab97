"""The comparison of a back end with the golden model, and the view of its votes and signals."""
