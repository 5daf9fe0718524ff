"""Aligning a transcript that may leave speech out, or have words that were never said."""
