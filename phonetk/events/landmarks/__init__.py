"""One network that knows no phones and finds each stop's closure, lead, burst and voicing onset."""
