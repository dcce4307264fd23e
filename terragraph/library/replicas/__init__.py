"""A team server from the user's side: logging in, its calls, and keeping replicas in step."""
