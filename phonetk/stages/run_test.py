"""Stage 7: every model on every set but train."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from phonetk.events.filters import Filter
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.io.model_files import MODEL
from phonetk.io.records import load_record
from phonetk.jobs.lines import Lines, resumable, write_outputs
from phonetk.jobs.shards import Shard
from phonetk.recogniser.interface import PRODUCT_BACKEND
from phonetk.training.gmm_inference import align_gmm, decode_gmm
from phonetk.training.gmm_passes import feature_stats
from phonetk.training.package_inference import run_filters, run_package
from phonetk.training.sampling import speaker_shards
from phonetk.training.speaker_spectra import shards_with_spectra
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage


def _run_set(stage: Stage, lang: Lang, name: str) -> None:
    root, jobs = lang.root, stage.jobs
    utterances = lang.labelled(name)
    shards = speaker_shards(utterances, feature_stats, jobs)

    def write(label: str, job: Callable[[Shard], Lines], run_on: list[Shard], files: dict[str, Path]) -> None:
        parts = jobs.map(partial(resumable, job, stage.scratch / name / label), run_on, f"{label} on {name}")
        write_outputs({kind: stage.out / path for kind, path in files.items()}, parts)

    for system, folder in layout.GMM_SYSTEMS.items():
        if (root / folder / MODEL).exists():
            model = load_record(root / folder / MODEL, GmmHmm)
            decode = partial(decode_gmm, model, stage.backend, system == "iteration0")
            write(system, decode, shards, {"hypothesis": layout.hypothesis(folder, name)})
    align = partial(align_gmm, load_record(root / layout.MONO_MODEL, GmmHmm), None, stage.backend)
    write("alignment", align, shards, {"phones": layout.alignment(layout.MONO, name)})

    filters = {key: load_record(root / layout.filter_of(key), Filter) for key in layout.trained_filters(root)}
    write("filters", partial(run_filters, filters), shards, {key: layout.events(key, name) for key in filters})

    configured = stage.work.settings.detectors.transitions.items()
    transitions = {key + layout.FROM_POSTERIORS: kind for key, kind in configured if kind and key in filters}
    files = {
        **{key: layout.events(key, name) for key in transitions},
        "hypothesis": layout.hypothesis(layout.FINAL, name),
        "phones": layout.alignment(layout.FINAL, name),
        "detector": layout.events("nonlinear", name),
        "peaks": layout.events(layout.WITH_LANDMARKS, name),
        "vot": layout.vots(name),
    }
    final = partial(run_package, root / layout.FINAL, None, PRODUCT_BACKEND, list(files), transitions)
    write("final", final, shards_with_spectra(utterances, jobs), files)


def run(stage: Stage) -> None:
    """Writes each model's hypotheses, alignments and events."""
    lang = Lang.of(stage.work.root)
    for name in lang.test_sets:
        _run_set(stage, lang, name)
