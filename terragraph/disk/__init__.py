"""Private files, locks and disposable caches, for the layers above."""
