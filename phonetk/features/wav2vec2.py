"""A pretrained front end: MFCCs, then one layer of wav2vec2 interpolated to their clock."""

from functools import cached_property
from typing import Any

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.mfcc import mfcc
from phonetk.io.extras import require_extra
from phonetk.segments import SAMPLE_RATE
from phonetk.settings import FeatureSettings

_HOP = SAMPLE_RATE // 100
_WINDOW = 400
_CHUNK_FRAMES = 1600
_OVERLAP_FRAMES = 200


class Wav2Vec2FrontEnd:
    def __init__(self, settings: FeatureSettings) -> None:
        require_extra("wav2vec2", "transformers")
        self._settings = settings
        self.cepstra = settings.mfcc.num_ceps

    @cached_property
    def _model(self) -> Any:
        import torch
        import transformers

        name, layer = self._settings.wav2vec2.model, self._settings.wav2vec2.layer
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model = transformers.AutoModel.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise PhonetkError(f"cannot load the model '{name}': {str(error).splitlines()[0]}") from None
        if layer > len(model.encoder.layers):
            raise PhonetkError(f"'{name}' has {len(model.encoder.layers)} layers, so no layer {layer}")
        model.encoder.layers = model.encoder.layers[:layer]
        return model.eval().to("cuda" if torch.cuda.is_available() else "cpu")

    def _embed(self, samples: np.ndarray, frames: int) -> np.ndarray:
        import torch

        standard = (samples - samples.mean()) / (samples.std() + 1e-7)
        with torch.inference_mode():
            output = self._model(torch.from_numpy(standard)[None].to(self._model.device))
        hidden = output.last_hidden_state[0].cpu().numpy()
        # Its 20 ms frames have the same windows as every second MFCC frame.
        earlier, later = (np.minimum((np.arange(frames) + up) // 2, len(hidden) - 1) for up in (0, 1))
        return (hidden[earlier] + hidden[later]) / 2

    def extract(self, samples: np.ndarray) -> np.ndarray:
        cepstra = mfcc(samples, self._settings.mfcc)
        frames = len(cepstra)
        features = np.zeros((frames, self.cepstra + self._model.config.hidden_size), np.float32)
        features[:, : self.cepstra] = cepstra
        for start in range(0, frames, _CHUNK_FRAMES):
            # Neighbouring chunks cross-fade where they overlap.
            first, last = (
                max(0, start - _OVERLAP_FRAMES),
                min(frames, start + _CHUNK_FRAMES + _OVERLAP_FRAMES),
            )
            position = np.arange(first, last) + 0.5
            weight = np.ones(last - first)
            if start:
                weight *= np.clip((position - start) / _OVERLAP_FRAMES + 0.5, 0, 1)
            if start + _CHUNK_FRAMES < frames:
                weight *= np.clip((start + _CHUNK_FRAMES - position) / _OVERLAP_FRAMES + 0.5, 0, 1)
            hidden = self._embed(samples[first * _HOP : (last - 1) * _HOP + _WINDOW], last - first)
            features[first:last, self.cepstra :] += weight[:, None].astype(np.float32) * hidden
        return features
