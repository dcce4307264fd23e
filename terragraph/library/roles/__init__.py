"""Roles as a handle sees them: viewing, changing and reporting on them."""
