"""From written words to pronunciations."""
