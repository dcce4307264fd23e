"""What an open handle keeps, and how a call gets to read and write."""
