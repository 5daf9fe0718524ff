"""A work directory: where things are, what they were made from, and how a stage publishes them."""
