"""Ranking under a role that extends `english`, where a question may use other words."""
