"""A pretrained front end: MFCCs, then one layer of wav2vec2 interpolated to their clock."""

from functools import cached_property
from typing import Any

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.conditioning import conditioned
from phonetk.features.mfcc import mfcc
from phonetk.io.extras import require_extra
from phonetk.segments import SAMPLE_RATE
from phonetk.settings import FeatureSettings

_PINNED = {"facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"}
_HOP = SAMPLE_RATE // 100
_WINDOW = 400
_CHUNK_FRAMES = 1600
_OVERLAP_FRAMES = 200


class Wav2Vec2FrontEnd:
    """The model is loaded when first needed, onto a GPU if there is one."""

    def __init__(self, settings: FeatureSettings) -> None:
        require_extra("wav2vec2", "transformers")
        self._settings = settings
        self.cepstra = settings.mfcc.num_ceps

    def _fetched(self, loader: Any, **options: Any) -> Any:
        name, revision = self._settings.wav2vec2.model, self._settings.wav2vec2.revision
        try:
            return loader.from_pretrained(name, revision=revision or _PINNED.get(name, "main"), **options)
        except (OSError, ValueError) as error:
            raise PhonetkError(f"cannot load the model '{name}': {str(error).splitlines()[0]}") from None

    @cached_property
    def _model(self) -> Any:
        import torch
        import transformers

        settings = self._settings.wav2vec2
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model = self._fetched(transformers.AutoModel).float()
        if settings.layer > (layers := len(model.encoder.layers)):
            raise PhonetkError(f"'{settings.model}' has {layers} layers, so no layer {settings.layer}")
        model.encoder.layers = model.encoder.layers[: settings.layer]
        if settings.follows_config and getattr(model.config, "do_stable_layer_norm", False) and settings.layer < layers:
            model.encoder.layer_norm = torch.nn.Identity()  # it belongs after the last layer only
        return model.eval().to("cuda" if torch.cuda.is_available() else "cpu")

    @cached_property
    def _standardises(self) -> bool:
        """Whether the checkpoint learnt from standardised samples. One that does not say is taken to have."""
        import transformers

        try:
            return (
                not self._settings.wav2vec2.follows_config
                or self._fetched(transformers.AutoFeatureExtractor).do_normalize
            )
        except PhonetkError:
            return True

    def _embed(self, samples: np.ndarray, frames: int) -> np.ndarray:
        import torch

        standard = (samples - samples.mean()) / (samples.std() + 1e-7) if self._standardises else samples
        with torch.inference_mode():
            output = self._model(torch.from_numpy(standard)[None].to(self._model.device))
        hidden = output.last_hidden_state[0].cpu().numpy()
        # Its 20 ms frames have the same windows as every second MFCC frame.
        earlier, later = (np.minimum((np.arange(frames) + up) // 2, len(hidden) - 1) for up in (0, 1))
        return (hidden[earlier] + hidden[later]) / 2

    def extract(self, samples: np.ndarray) -> np.ndarray:
        """Shape (frames, num_ceps + the layer's width)."""
        cepstra = mfcc(samples, self._settings.mfcc)
        frames, samples = len(cepstra), conditioned(samples)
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
