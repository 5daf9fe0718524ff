"""Small neural networks: trained with torch, run with numpy."""
