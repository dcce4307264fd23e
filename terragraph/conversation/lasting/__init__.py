"""Judge whether a sentence is meant to outlast the task in hand."""
