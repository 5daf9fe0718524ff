"""Whether torch should compute in bfloat16. Importing this imports torch."""

import torch


def has_bfloat16() -> bool:
    """On a processor that has it, it is several times as fast as float32; on any other, far slower."""
    return torch.cpu._is_avx512_bf16_supported()
