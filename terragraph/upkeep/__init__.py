"""Keep all that is derived in step with the logs."""
