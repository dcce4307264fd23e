"""Evolution logs on disk, the contexts that hold them, and settings."""
