"""The lower layers of Whisper's encoder, frozen, on audio of any length.

transformers would pad each window to 30 s, and takes longer to import than a sentence takes to annotate. So the few
operations are spelt out here, and a test holds them to that library's.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from phonetk.errors import PhonetkError
from phonetk.features.conditioning import conditioned
from phonetk.features.level import speech_level
from phonetk.io.hub import whisper_folder
from phonetk.segments import SAMPLE_RATE
from phonetk.settings import FeatureSettings

FRAME_SHIFT = 0.02  # seconds; row n is centred at n * FRAME_SHIFT
WEIGHTS = "model.safetensors"
_FFT, _HOP, _BANDS = 400, 160, 80
_HEAD_WIDTH = 64
_WINDOW_ROWS, _OVERLAP_ROWS = 600, 60
_LOUD_SPEECH = 1.0  # the natural log of its mel energy, as Whisper usually hears it
_FLOOR_DECADES = 7.5
_BLOCK_FRAMES = 512


@cache
def _mel_filters() -> np.ndarray:
    """Slaney's, shape (bins, _BANDS): linear to 1 kHz, logarithmic above, and each of unit area."""
    top = 15 + 27 * np.log(SAMPLE_RATE / 2000) / np.log(6.4)
    mels = np.linspace(0, top, _BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[n : n + 3], [0, 2 / (edges[n + 2] - edges[n]), 0]) for n in range(_BANDS)]
    return np.array(triangles, np.float32).T


def mel_power(samples: np.ndarray) -> np.ndarray:
    """Shape (frames, 80), every 10 ms. There is an even number of frames, and the last is centred past the end."""
    frames = 2 * (len(samples) // (2 * _HOP) + 2)
    padded = np.pad(samples, (_FFT // 2, _FFT + 4 * _HOP), "reflect" if len(samples) > 1 else "constant")
    windows, taper = sliding_window_view(padded, _FFT)[::_HOP][:frames], np.hanning(_FFT + 1)[:-1].astype(np.float32)
    blocks = (
        scipy.fft.rfft(windows[first : first + _BLOCK_FRAMES] * taper) for first in range(0, frames, _BLOCK_FRAMES)
    )
    return np.concatenate([(block.real**2 + block.imag**2) @ _mel_filters() for block in blocks])


def _levelled_input(samples: np.ndarray) -> np.ndarray:
    """On Whisper's scale, but with the speech nearby at one level, so that a recording's gain does not matter."""
    power = mel_power(samples) + np.float32(1e-20)
    gain = _LOUD_SPEECH - speech_level(np.log(power.sum(axis=1) + 1e-12))
    decades = (np.log(power) + gain[:, None].astype(np.float32)) / np.float32(np.log(10))
    return (np.maximum(decades, -_FLOOR_DECADES) + 4) / 4


class Encoder:
    """Gives the outputs of `layers`, counted from 1. It uses a GPU if there is one."""

    def __init__(self, folder: Path, layers: Sequence[int]) -> None:
        import torch
        from safetensors import SafetensorError, safe_open

        from phonetk.precision import has_bfloat16

        self._layers = layers
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._dtype = torch.bfloat16 if self._device == "cpu" and has_bfloat16() else torch.float32
        wanted = ("conv", "embed_positions", *(f"layers.{layer}." for layer in range(max(layers))))
        try:
            with safe_open(folder / WEIGHTS, "pt") as file:
                names = {key.removeprefix("model.encoder."): key for key in file.keys()}  # noqa: SIM118
                self._weights = {
                    name: file.get_tensor(key).to(self._device, self._dtype)
                    for name, key in names.items()
                    if name.startswith(wanted)
                }
        except SafetensorError as error:
            raise PhonetkError(f"{folder / WEIGHTS}: corrupt ({error})") from None
        if f"layers.{max(layers) - 1}.fc1.weight" not in self._weights:
            raise PhonetkError(f"{folder / WEIGHTS}: not a Whisper model with {max(layers)} layers")
        self.width: int = len(self._weights["conv2.bias"])

    def _of(self, name: str) -> tuple[Any, Any]:
        return self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")

    def _layer(self, x: Any, name: str) -> Any:
        from torch.nn.functional import gelu, layer_norm, linear

        normal = layer_norm(x.to(self._dtype), [self.width], *self._of(f"{name}.self_attn_layer_norm"))
        queries, keys, values = (
            linear(normal, *self._of(f"{name}.self_attn.{part}_proj")).view(len(x), -1, _HEAD_WIDTH).transpose(0, 1)
            for part in "qkv"
        )
        # torch's own attention takes twice as long in bfloat16.
        shares = ((queries * _HEAD_WIDTH**-0.5) @ keys.mT).softmax(dim=2)
        attended = (shares @ values).transpose(0, 1).reshape(x.shape)
        x = x + linear(attended, *self._of(f"{name}.self_attn.out_proj"))
        normal = layer_norm(x.to(self._dtype), [self.width], *self._of(f"{name}.final_layer_norm"))
        return x + linear(gelu(linear(normal, *self._of(f"{name}.fc1"))), *self._of(f"{name}.fc2"))

    def window(self, mels: np.ndarray) -> np.ndarray:
        """From up to 3,000 frames of Whisper's input to half as many rows of the layers, standardised, side by side."""
        import torch
        from torch.nn.functional import conv1d, gelu, layer_norm

        with torch.inference_mode():
            x = torch.from_numpy(mels.T[None]).to(self._device, self._dtype)
            x = gelu(conv1d(gelu(conv1d(x, *self._of("conv1"), padding=1)), *self._of("conv2"), stride=2, padding=1))[
                0
            ].T
            x, outputs = x.float() + self._weights["embed_positions.weight"][: len(x)], []
            for layer in range(1, max(self._layers) + 1):
                x = self._layer(x.contiguous(), f"layers.{layer - 1}")
                outputs += [layer_norm(x, [self.width])] * (layer in self._layers)
            return torch.cat(outputs, dim=1).cpu().numpy()

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Conditioned samples to float32 (rows, layers * width).

        Long audio goes in windows that fade into each other.
        """
        mels = _levelled_input(samples)
        rows = len(mels) // 2
        count = max(-(-(rows - _OVERLAP_ROWS) // (_WINDOW_ROWS - _OVERLAP_ROWS)), 1)
        starts = np.arange(count + 1) * (rows - _OVERLAP_ROWS) // count
        # A window's outermost rows lack context, so they count for nothing.
        rising = np.clip(np.linspace(-0.5, 1.5, _OVERLAP_ROWS, dtype=np.float32), 0, 1)[:, None]
        encoded = np.zeros((rows, len(self._layers) * self.width), np.float32)
        for number, (first, last) in enumerate(zip(starts, starts[1:] + _OVERLAP_ROWS, strict=False)):
            part = self.window(mels[2 * first : 2 * last])
            if number:
                part[:_OVERLAP_ROWS] *= rising
            if number < count - 1:
                part[-_OVERLAP_ROWS:] *= 1 - rising
            encoded[first:last] += part
        return encoded


@lru_cache(maxsize=1)
def load_encoder(size: str, layers: tuple[int, ...]) -> Encoder:
    """Fetched if need be, and loaded once in each process."""
    return Encoder(whisper_folder(size, [WEIGHTS]), layers)


class WhisperFrontEnd:
    """A pretrained front end: one layer of the encoder."""

    cepstra, frame_shift = 0, FRAME_SHIFT

    class Options(msgspec.Struct, forbid_unknown_fields=True):
        """features.options.whisper."""

        size: str = "base"
        layer: int = 4

    def __init__(self, settings: FeatureSettings, options: Options) -> None:
        self._options = options
        whisper_folder(options.size, [WEIGHTS])  # fetched once, not in every job

    def extract(self, samples: np.ndarray) -> np.ndarray:
        """Shape (rows, the encoder's width)."""
        return load_encoder(self._options.size, (self._options.layer,))(conditioned(samples))
