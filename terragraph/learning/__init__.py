"""Growing and checking a vocabulary."""
