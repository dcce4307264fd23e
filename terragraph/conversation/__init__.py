"""What an agent is given, and what is saved from its conversation."""
