"""Which stage of the pipeline loses the most questions, measured by repairing one at a time."""
