"""The life of a memory after capture, and the text that an agent is given."""
