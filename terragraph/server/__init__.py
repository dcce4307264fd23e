"""The team server: its database, its rights, and the library run on top of them."""
