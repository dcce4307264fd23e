"""The team server's client: replicas, push and pull."""
