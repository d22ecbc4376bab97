"""The one path from a user's options to a model or a score, and the audit of labels."""
