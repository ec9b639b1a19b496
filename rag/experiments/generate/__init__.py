"""Write a test set from documents alone."""
