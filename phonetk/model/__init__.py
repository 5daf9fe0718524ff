"""The packaged model and what it does to a recording."""
