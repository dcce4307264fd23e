"""What a server process keeps open for all of its users, and each request's view of that."""
