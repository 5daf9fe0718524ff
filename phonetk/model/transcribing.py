"""Words for a recording that has no transcript, from Whisper. They are model-labelled."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.conditioning import conditioned
from phonetk.io.extras import require_extra
from phonetk.io.hub import whisper_folder
from phonetk.languages import primary
from phonetk.model.excerpts import cut_out
from phonetk.model.inputs import Audio
from phonetk.model.records import Token
from phonetk.phonetics.alphabets import is_pause
from phonetk.segments import SAMPLE_RATE, Segment
from phonetk.text.turns import Turn, without_remarks

_FILES = [
    "model.safetensors",
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
]
_LONGEST_PIECE, _LONGEST_PAUSE, _MARGIN = 24.0, 1.5, 0.25  # seconds
_CLEAR_PHONE = 0.5
_NO_SPEECH, _LEAST_LOG_PROBABILITY = 0.5, -1.0
_TOKENS_PER_SECOND = 9


@lru_cache(maxsize=1)
def _whisper(size: str) -> tuple[Any, Any]:
    require_extra("transcribe", "transformers")
    folder = whisper_folder(size, _FILES)
    import torch
    import transformers

    from phonetk.precision import has_bfloat16

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    on_gpu = torch.cuda.is_available()
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder).eval()
    model.to("cuda" if on_gpu else "cpu", torch.bfloat16 if has_bfloat16() and not on_gpu else torch.float32)
    return transformers.WhisperProcessor.from_pretrained(folder), model


def _pieces(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Runs of sound between pauses, each short enough for Whisper and cut at its longest pause if it is not."""
    waiting = [[token for token in tokens if not is_pause(token.phone)]]
    while waiting:
        piece = waiting.pop()
        gaps = np.array([after.start - before.end for before, after in pairwise(piece)])
        if len(gaps) and (gaps.max() > _LONGEST_PAUSE or piece[-1].end - piece[0].start > _LONGEST_PIECE):
            cut = 1 + int((gaps + 0.1 * np.hanning(len(gaps))).argmax())
            waiting += [piece[cut:], piece[:cut]]
        elif sum(token.confidence > _CLEAR_PHONE for token in piece) >= 2:
            yield piece


def _recognised(samples: np.ndarray, size: str, language: str | None) -> str:
    """Nothing if Whisper doubts that this is speech: it would make words up."""
    import torch

    processor, model = _whisper(size)
    features = processor(
        samples / (3 * np.abs(samples).max()), sampling_rate=SAMPLE_RATE, return_tensors="pt"
    ).input_features
    number_of = processor.tokenizer.convert_tokens_to_ids
    with torch.inference_mode():
        encoded = model.get_encoder()(features.to(model.device, model.dtype))
        start = torch.tensor([[number_of("<|startoftranscript|>")]], device=model.device)
        first = model(encoder_outputs=encoded, decoder_input_ids=start).logits[0, -1].float().softmax(dim=0)
        if first[number_of("<|notimestamps|>") - 1] > _NO_SPEECH:  # the token before is its sign for no speech
            return ""
        most = 10 + round(_TOKENS_PER_SECOND * len(samples) / SAMPLE_RATE)
        try:
            tokens = model.generate(encoder_outputs=encoded, language=language, task="transcribe", max_new_tokens=most)
        except ValueError:
            raise PhonetkError(f"Whisper does not know the language '{language}'") from None
    return processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


def transcribed(
    audio: Audio, tokens: Sequence[Token], channel: int | None, size: str, language: str | None
) -> list[Turn]:
    """A turn for each stretch in which `tokens`, the recognised phones, hold speech."""
    spans = [Segment(piece[0].start - _MARGIN, piece[-1].end + _MARGIN, "") for piece in _pieces(tokens)]
    turns = []
    for span, samples in zip(spans, cut_out(audio, spans, channel), strict=True):
        if text := without_remarks(_recognised(conditioned(samples), size, primary(language))):
            turns.append(Turn(text, start=span.start, end=span.end))
    return turns
