"""Save, find, correct, forget and move memories; the briefing and the status."""
