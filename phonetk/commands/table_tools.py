"""Kaldi's table programs. Each streams, and imports no more than it needs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.transforms import apply_cmvn, cmvn_stats
from phonetk.io.files import read_pairs
from phonetk.io.tables import MatrixLookup, read_matrices, read_table, write_matrices

Entries = Iterable[tuple[str, np.ndarray]]


def transform(
    entries: Entries, function: Callable[[np.ndarray], np.ndarray], wspecifier: str, compress: bool = False
) -> None:
    """Writes `function` of each entry."""
    with write_matrices(wspecifier, compress) as write:
        for key, matrix in entries:
            write(key, function(matrix))


def read_features(rspecifier: str) -> Iterator[tuple[str, np.ndarray]]:
    """Float32 matrices; a vector is an error."""
    for key, matrix in read_matrices(rspecifier):
        if matrix.ndim != 2:
            raise PhonetkError(f"{rspecifier}: {key} is a vector, not a matrix of features")
        yield key, matrix.astype(np.float32, copy=False)


def read_waves(
    rspecifier: str, channel: int | None, rate: int, segments: Path | None
) -> Iterator[tuple[str, np.ndarray]]:
    """Mono samples at `rate` for each recording, or for each line of `segments`."""
    from phonetk.audio.files import mix_down, read_channels, read_wav_entry

    read = partial(read_channels, rate=rate)
    recordings = read_table(rspecifier, lambda stream, where: read(read_wav_entry(stream, where)), read)
    if segments is None:
        yield from ((key, mix_down(channels, channel, key)) for key, channels in recordings)
        return
    from phonetk.io.data_dir import SEGMENT_OVERSHOOT, Cut, read_segments

    cuts: dict[str, dict[str, Cut]] = {}
    for key, cut in read_segments(segments).items():
        cuts.setdefault(cut.recording, {})[key] = cut
    for recording, channels in recordings:
        duration = len(channels) / rate
        for key, cut in cuts.pop(recording, {}).items():
            if cut.start >= duration or (cut.end or 0) > duration + SEGMENT_OVERSHOOT:
                raise PhonetkError(f"{segments}: {key} runs past the {duration:.3f} s of {recording}")
            piece = channels[round(cut.start * rate) : None if cut.end is None else round(cut.end * rate)]
            yield key, mix_down(piece, cut.channel or channel, recording)
    if cuts:
        raise PhonetkError(f"{segments}: the recording {min(cuts)} is not in {rspecifier}")


def _table_file(name: str) -> dict[str, str]:
    return read_pairs(Path(name.removeprefix("ark,t:").removeprefix("ark:")))


def speaker_stats(rspecifier: str, spk2utt: str | None) -> Entries:
    """`cmvn_stats` for each speaker, or without `spk2utt` for each utterance."""
    if spk2utt is None:
        return ((key, cmvn_stats(features)) for key, features in read_features(rspecifier))
    speakers = {key: speaker for speaker, keys in _table_file(spk2utt).items() for key in keys.split()}
    totals: dict[str, np.ndarray] = {}
    for key, features in read_features(rspecifier):
        if key not in speakers:
            raise PhonetkError(f"{spk2utt}: no speaker has {key}")
        if len(features):
            stats = cmvn_stats(features)
            if totals.setdefault(speakers[key], 0 * stats).shape != stats.shape:
                raise PhonetkError(f"{rspecifier}: {key} has other columns than its speaker's earlier features")
            totals[speakers[key]] += stats
    return sorted(totals.items())


def normalised(stats_rspecifier: str, rspecifier: str, utt2spk: str | None, variances: bool) -> Entries:
    """Each utterance's features, normalised by its own statistics or its speaker's."""
    speakers, lookup = _table_file(utt2spk) if utt2spk else {}, MatrixLookup(stats_rspecifier)
    for key, features in read_features(rspecifier):
        stats = lookup.get(speakers.get(key, key))
        if len(features) and (stats is None or stats.shape != (2, features.shape[1] + 1)):
            raise PhonetkError(f"{stats_rspecifier}: no statistics that fit {key}")
        yield key, apply_cmvn(features, stats, variances) if len(features) and stats is not None else features
