"""Every path under a work directory, relative to it. No other module spells one."""

from pathlib import Path

from phonetk.io.model_files import LEXICON, MODEL

DATA = Path("data")
ABOUT = DATA / "about.txt"
LEFT_OUT = DATA / "left_out.tsv"
LANG = DATA / "lang"
PHONE_SETTINGS = LANG / "phones.yaml"
PHONE_LIST = LANG / "phones.txt"
SET_LIST = LANG / "sets.txt"
LANG_LEXICON = LANG / LEXICON
TOY_CORPUS = Path("corpus")

EXP = Path("exp")
MONO = EXP / "mono"
MONO_MODEL = MONO / MODEL
ALIGNMENT_ARK, ALIGNMENT_SCP = MONO / "ali.ark", MONO / "ali.scp"
RECOGNISER = EXP / "recogniser"
RECOGNISER_MODEL = RECOGNISER / MODEL
TUNING = "tuning.tsv"  # beside a model
DETECTORS = EXP / "detector"
LOCATOR = DETECTORS / "locator.safetensors"
BURST_DETECTOR = DETECTORS / "nonlinear" / MODEL
FINAL = EXP / "final"
RESULTS = EXP / "results.tsv"
REPORT = EXP / "report"

LOGS = Path("log")
SLURM_LOGS = LOGS / "slurm"
PRIVATE = Path(".run")
OPTIONS, SETTINGS, DIGESTS, LOCK = (
    PRIVATE / name for name in ("options.json", "settings.json", "digests.json", "lock")
)
OUTDATED, EDITED = PRIVATE / "outdated", PRIVATE / "edited"

PLAIN = "plain"  # the elitist loop with no variant
WITH_LANDMARKS = "landmarks"  # the non-linear detector joined with the landmark network
BURST_DETECTORS = ("diff", "energy", "linear", "energy-4spk", "linear-4spk", "nonlinear", WITH_LANDMARKS)
FROM_POSTERIORS = ".final"  # after a transition's name: found by the packaged model, not by a filter
_FILTER = "filter.safetensors"


def data(name: str) -> Path:
    """The data directory of a set, such as train."""
    return DATA / name


def ark(name: str, table: str, shard: int) -> Path:
    """One shard of a set's feats or multitaper."""
    return data(name) / "arks" / f"{table}.{shard}.ark"


def aligned_reference(name: str, unit: str = "") -> Path:
    """The phones, or with '.words' the words, of a set that came without phone times."""
    return MONO / "reference" / f"{name}{unit}.ctm"


def reference_bursts(name: str) -> Path:
    """A set's bursts: marked, or found inside its stops."""
    return DETECTORS / "reference" / f"{name}.ctm"


def elitist(variant: str = PLAIN, iteration: int | None = None) -> Path:
    """The folder of a variant's last model, or of one iteration's."""
    folder = EXP / "elitist" if variant == PLAIN else EXP / "elitist" / variant
    return folder if iteration is None else folder / f"iter{iteration}"


def elitist_labels(variant: str, iteration: int) -> Path:
    """The training set with the tokens that are demoted after an iteration."""
    return elitist(variant, iteration) / "train.ctm"


def iteration_table(variant: str) -> Path:
    """Each iteration's accuracy and share kept."""
    return elitist(variant) / "iterations.tsv"


def accuracies(variant: str) -> Path:
    """The same for each utterance, for paired tests."""
    return elitist(variant) / "accuracies.safetensors"


# By their names in the results. Iteration 0 is decoded with posteriors, for the control.
GMM_SYSTEMS = {
    "mono": MONO,
    "elitist": elitist(),
    "elitist-contexts": elitist("contexts"),
    "elitist-jackknife": elitist("jackknife"),
    "iteration0": elitist(PLAIN, 0),
}


def hypothesis(model_folder: Path, name: str) -> Path:
    """What a model recognised in a set."""
    return model_folder / f"decode_{name}" / "hyp.ctm"


def alignment(model_folder: Path, name: str) -> Path:
    """A model's alignment of a set to its reference phones."""
    return model_folder / f"align_{name}" / "ali.ctm"


def filter_of(detector: str) -> Path:
    """One of the paper's filters."""
    return DETECTORS / detector / _FILTER


def trained_filters(root: Path) -> list[str]:
    """The detectors that have a filter in this work directory."""
    return sorted(path.parent.name for path in (root / DETECTORS).glob(f"*/{_FILTER}"))


def events(detector: str, name: str) -> Path:
    """A detector's peaks in a set."""
    return DETECTORS / detector / f"{name}.events"


def vots(name: str) -> Path:
    """The packaged model's VOTs in a set."""
    return FINAL / f"{name}.vot"


def log(number: int, stage: str) -> Path:
    """A stage's log."""
    return LOGS / f"{number}-{stage}.log"


def stamp(number: int) -> Path:
    """What a finished stage was made from."""
    return PRIVATE / f"stage{number}.json"


def claims(number: int) -> Path:
    """The files that a stage has ever written."""
    return PRIVATE / f"claimed{number}.json"


def draft(number: int) -> Path:
    """A stage's unfinished work."""
    return PRIVATE / f"partial{number}"


def attic(number: int) -> Path:
    """A stage's outputs after they were outdated."""
    return OUTDATED / f"stage{number}"
