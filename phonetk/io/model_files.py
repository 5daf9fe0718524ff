"""The names of the files in a model's folder."""

MODEL = "model.safetensors"
LEXICON = "lexicon.txt"
LANDMARKS = "landmarks.safetensors"
