"""What is tested: the llama-index pipeline, a Python function or query engine, an HTTP service or a Langflow flow."""
