"""The team server: its database, who may do what, and the library run on top of them."""
