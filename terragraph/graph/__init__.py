"""The derived index, co-occurrence, ranking and explanation."""
