"""What a larger corpus costs retrieval."""
