"""Stage 7: every model on every set but train."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from phonetk.events.filters import Filter
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.io.records import load_record
from phonetk.model.package import MODEL
from phonetk.recogniser.hybrid import PRODUCT_BACKEND
from phonetk.steps.gmm_inference import align_gmm, decode_gmm
from phonetk.steps.gmm_training import feature_stats
from phonetk.steps.inference import run_filters, run_package
from phonetk.steps.jobs import Shard
from phonetk.steps.lang import Lang
from phonetk.steps.outputs import Lines, resumable, write_outputs
from phonetk.steps.sampling import shards_with_spectra, speaker_shards
from phonetk.steps.stage import Stage
from phonetk.steps.train_filters import FILTER, FROM_POSTERIORS

# System name: folder under exp. Iteration 0 is decoded with posteriors, for the control.
GMM_SYSTEMS = {
    "mono": "mono",
    "elitist": "elitist",
    "elitist-contexts": "elitist/contexts",
    "elitist-jackknife": "elitist/jackknife",
    "iteration0": "elitist/iter0",
}


def _run_set(stage: Stage, lang: Lang, name: str) -> None:
    exp, out, jobs = lang.root / "exp", stage.out / "exp", stage.jobs
    utterances = lang.labelled(name)
    shards = speaker_shards(utterances, feature_stats, jobs)

    def run(label: str, job: Callable[[Shard], Lines], own_shards: list[Shard], files: dict[str, Path]) -> None:
        write_outputs(
            files,
            jobs.map(partial(resumable, job, stage.scratch / name / label), own_shards, f"{label} on {name}"),
        )

    for system, folder in GMM_SYSTEMS.items():
        if (exp / folder / MODEL).exists():
            model = load_record(exp / folder / MODEL, GmmHmm)
            decode = partial(decode_gmm, model, stage.backend, system == "iteration0")
            run(system, decode, shards, {"hypothesis": out / folder / f"decode_{name}/hyp.ctm"})
    align = partial(align_gmm, load_record(exp / "mono" / MODEL, GmmHmm), None, stage.backend)
    run("alignment", align, shards, {"phones": out / f"mono/align_{name}/ali.ctm"})
    filters = {path.parent.name: load_record(path, Filter) for path in sorted(exp.glob(f"detector/*/{FILTER}"))}
    run(
        "filters",
        partial(run_filters, filters),
        shards,
        {key: out / f"detector/{key}/{name}.events" for key in filters},
    )
    configured = stage.work.settings.detectors.transitions
    transitions = {key + FROM_POSTERIORS: own for key, own in configured.items() if own and key in filters}
    files = {
        **{key: out / f"detector/{key}/{name}.events" for key in transitions},
        "hypothesis": out / f"final/decode_{name}/hyp.ctm",
        "phones": out / f"final/align_{name}/ali.ctm",
        "peaks": out / f"detector/nonlinear/{name}.events",
        "vot": out / f"final/{name}.vot",
    }
    run(
        "final",
        partial(run_package, exp / "final", None, PRODUCT_BACKEND, list(files), transitions),
        shards_with_spectra(utterances, jobs),
        files,
    )


def run_test(stage: Stage) -> None:
    lang = Lang.of(stage.work.root)
    for name in lang.test_sets:
        _run_set(stage, lang, name)
