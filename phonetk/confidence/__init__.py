"""Joins tokens and bursts into a calibrated score."""
