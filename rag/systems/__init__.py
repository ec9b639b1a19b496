"""What is tested: the llama-index pipeline."""
