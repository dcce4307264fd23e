"""Reading and writing memories in other formats."""
