"""A recogniser for any language: phones are scored from their features, on a pretrained encoder."""
