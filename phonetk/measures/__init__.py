"""Acoustic measures of a token. Each is written once, for `measure`, `extract` and the reports."""
