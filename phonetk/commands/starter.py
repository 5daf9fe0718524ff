"""A first model with no recipe to learn: the TIMIT recipe, run once in the cache."""

import subprocess
import tempfile
from pathlib import Path

from phonetk.commands.new_recipe import new_recipe
from phonetk.errors import PhonetkError
from phonetk.io.config import cache_folder
from phonetk.io.files import read_text
from phonetk.io.tsv import read_tsv
from phonetk.model.api import STARTER
from phonetk.workdir import layout

_HEADLINES = {
    ("final", "per"): "phone error rate",
    ("final", "target_precision_at_55"): "precision on /p t k f s sh/ at a 55% hit rate",
    ("nonlinear", "eer_per_stop"): "burst equal error rate, per stop",
    ("final", "boundaries_within_20ms"): "aligned boundaries within 20 ms",
    ("final", "vot_within_10ms"): "VOT within 10 ms",
}


def build_starter(corpus: str | None) -> None:
    work = cache_folder() / STARTER
    if corpus or not (work / layout.RESULTS).exists():
        with tempfile.TemporaryDirectory() as recipe:
            new_recipe("timit", Path(recipe))
            options = ["--work", str(work), "--backend", "native", *(["--corpus", corpus] if corpus else [])]
            if subprocess.run(["bash", f"{recipe}/run.sh", *options], stdout=subprocess.DEVNULL).returncode:
                raise PhonetkError("the starter model was not built; rerun to resume")
    results = {(row["system"], row["measure"]): row["value"] for row in read_tsv(work / layout.RESULTS)}
    print(f"The starter model is {work / layout.FINAL}; give '{STARTER}' as MODEL.")
    print(f"Data: {read_text(work / layout.ABOUT).strip()} The model takes its data's licence.")
    print("Accuracy on held-out speakers of the same corpus (read American English):")
    print(*(f"  {results[key]}%  {label}" for key, label in _HEADLINES.items() if key in results), sep="\n")
