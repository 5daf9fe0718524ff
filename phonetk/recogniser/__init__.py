"""The product's hybrid recogniser."""
