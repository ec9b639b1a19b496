"""Try a grid of settings, and confirm the winner on held-out questions."""
