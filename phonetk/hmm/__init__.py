"""Gaussian mixtures, graphs, training and decoding."""
