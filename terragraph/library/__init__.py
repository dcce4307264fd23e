"""The public library: what `terragraph.open()` returns."""
