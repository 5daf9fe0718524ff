"""Find well-realized speech sounds and stop bursts in recordings. The Python API is `phonetk.model`."""

__version__ = "0.1.0"

# Freeing one large block makes glibc reuse memory for arrays, where it would map fresh pages for each.
bytes(30 << 20)
