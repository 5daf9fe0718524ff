"""The packaged model's confidence: how well it is calibrated, and what its best and worst tokens sound like."""

from collections.abc import Iterator

import numpy as np

from phonetk.audio.files import wav_bytes
from phonetk.io.tsv import Cell, Table
from phonetk.report.figures import encoded, new_figure
from phonetk.report.material import Clip, Material, Section
from phonetk.scoring.outputs import joined
from phonetk.scoring.time_alignment import correct_tokens
from phonetk.scoring.tokens import reliability
from phonetk.segments import SAMPLE_RATE

_MARGIN_SECONDS = 0.2


def _examples(material: Material) -> Iterator[Section]:
    outputs = material.outputs
    judged: dict[str, list[tuple[float, str, float, float, bool]]] = {}
    for key, reference in outputs.scored.items():
        heard, _ = outputs.heard("final", key)
        for token, right in zip(heard, correct_tokens(reference, heard), strict=True):
            judged.setdefault(token.label, []).append((token.confidence or 0, key, token.start, token.end, right))
    labels = [label for label in outputs.targets if label in judged] or sorted(judged)[:6]
    for name, title, choose in (
        ("best", "The most confident tokens", max),
        ("worst", "The least confident tokens", min),
    ):
        clips = []
        rows: list[list[Cell]] = []
        for label in labels:
            confidence, key, start, end, right = choose(judged[label])
            first, last = (
                max(0, round((start - _MARGIN_SECONDS) * SAMPLE_RATE)),
                round((end + _MARGIN_SECONDS) * SAMPLE_RATE),
            )
            clip = material.utterances[key].samples()[first:last]
            verdict = "right" if right else "wrong"
            clips.append(
                Clip(
                    f"/{label}/ {confidence:.2f}, {verdict}",
                    wav_bytes(0.7 * clip / max(np.abs(clip).max(), 1e-4)),
                )
            )
            rows.append([label, key, start, confidence, verdict])
        table = Table(["phone", "utterance", "start", "confidence", "verdict"], rows)
        yield Section(name, title, "One for each phone, with 200 ms on either side.", None, table, True, clips)


def product_sections(material: Material) -> Iterator[Section]:
    """The calibration curve, and tokens to listen to."""
    bins = reliability(joined(material.outputs.speech_rows("final")))
    bins = bins[bins[:, 0] > 0]
    figure, axes = new_figure(height=3)
    axes.plot([0, 1], [0, 1], color="0.8")
    axes.plot(bins[:, 1], bins[:, 2], "o-")
    axes.set(xlabel="confidence", ylabel="share correct")
    table = Table(
        ["tokens", "confidence", "share_correct"],
        [(int(count), mean, right) for count, mean, right in bins.tolist()],
    )
    yield Section(
        "calibration",
        "Calibration",
        "All test tokens but silence, in ten bins.",
        encoded(figure),
        table,
        True,
    )
    yield from _examples(material)
