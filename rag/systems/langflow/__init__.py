"""A RAG built as a Langflow flow."""
