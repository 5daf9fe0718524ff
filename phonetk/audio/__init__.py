"""From the bytes of an audio file to its samples: all of them, or a refusal that says why not."""
