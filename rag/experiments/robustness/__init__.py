"""What untidy questions cost a system."""
