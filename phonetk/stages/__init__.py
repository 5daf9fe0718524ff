"""One module for each numbered stage. Each has a `run`, and none imports another."""
