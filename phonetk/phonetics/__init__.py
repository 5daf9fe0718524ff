"""Phones as IPA with features, and the alphabets that people spell them in."""
