"""Import and export, with one file for each format; and backups."""
