"""One reader per corpus, each yielding the same records."""
