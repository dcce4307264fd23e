"""Concept files, roles and the matcher."""
