"""A conversation with a coding agent: what it is given, and what is saved from it."""
