"""Check memories against the repository and against each other."""
