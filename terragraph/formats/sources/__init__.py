"""The files that memories were imported from: finding, reading and following them."""
