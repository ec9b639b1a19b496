"""The study's own RAG, built from llama-index's parts. `engine.py` puts them together."""
