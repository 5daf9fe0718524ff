"""Files in and out: Kaldi tables, audio, labels, data directories, settings and stored models."""
