"""Teach, learn, check and evaluate a role."""
