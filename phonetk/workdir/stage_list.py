"""The stages of a recipe. Each is a command, a module in phonetk/stages and a script in egs/stages, of one name."""

from typing import NamedTuple


class StageKind(NamedTuple):
    """`needs` are the stages whose outputs it reads, and `settings` the sections that it depends on."""

    name: str
    summary: str
    needs: tuple[int, ...]
    settings: tuple[str, ...]

    @property
    def module(self) -> str:
        """Where its `run` is."""
        return f"phonetk.stages.{self.name.replace('-', '_')}"


STAGES = {
    0: StageKind("prepare-data", "data directories from a corpus", (), ("corpus", "phones")),
    1: StageKind("make-features", "10 ms features and the 1 ms stream", (0,), ("features",)),
    2: StageKind("train-mono", "monophone HMMs", (0, 1), ("hmm",)),
    3: StageKind("train-elitist", "the elitist iterations", (0, 1, 2), ("elitist",)),
    4: StageKind("train-recogniser", "the product's recogniser", (0, 1, 2), ("recogniser",)),
    5: StageKind("train-detectors", "event detectors", (0, 1, 2, 4), ("detectors",)),
    6: StageKind("package", "token confidence and exp/final", (0, 1, 2, 4, 5), ("confidence",)),
    7: StageKind("run-test", "every model on the test sets", (0, 1, 2, 3, 4, 5, 6), ()),
    8: StageKind("score", "results and the report", (0, 1, 2, 3, 4, 5, 6, 7), ("report",)),
}
LAST_STAGE = max(STAGES)
