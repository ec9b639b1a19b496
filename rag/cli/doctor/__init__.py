"""What `rag doctor` checks. No check uses the network, loads a model or changes a file."""
