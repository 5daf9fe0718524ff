"""From samples to feature matrices."""
