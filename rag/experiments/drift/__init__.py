"""Whether users still ask what the test set asks."""
