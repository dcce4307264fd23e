"""One file with all that cannot be derived, and merging it back."""
