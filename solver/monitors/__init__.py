"""What a solve records."""
