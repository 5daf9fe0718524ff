"""Running any trained model on a data directory: the decode, force-align and detect commands."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from phonetk.commands.output_folder import OutputFolder
from phonetk.errors import PhonetkError
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.io.data_dir import Utterance, read_data_dir
from phonetk.io.model_files import LEXICON, MODEL
from phonetk.io.records import load_record, record_kind
from phonetk.jobs.lines import write_outputs
from phonetk.jobs.pool import Jobs
from phonetk.model.package import Package, load_package
from phonetk.recogniser.interface import PRODUCT_BACKEND, Recogniser
from phonetk.text.lexicon import CMUDICT
from phonetk.training.gmm_inference import align_gmm, decode_gmm
from phonetk.training.gmm_passes import feature_stats
from phonetk.training.package_inference import run_package
from phonetk.training.sampling import speaker_shards
from phonetk.training.speaker_spectra import shards_with_spectra

FILES = {
    "hypothesis": "hyp.ctm",
    "phones": "ali.ctm",
    "words": "words.ctm",
    "peaks": "bursts.events",
    "vot": "bursts.vot",
}


def _lexicon_for(utterances: list[Utterance], model: Package[Recogniser] | GmmHmm, exp: Path) -> Path | str | None:
    """None if the text is phones, or if the model has no lexicon to offer."""
    tokens = {token for utterance in utterances for token in (utterance.text or "").split()}
    labels = model.labels if isinstance(model, Package) else model.search.labels
    if tokens <= {*labels, *model.phones.training_map}:
        return None
    if (exp / LEXICON).exists():
        return exp / LEXICON
    return CMUDICT if isinstance(model, Package) and model.language.uses_cmudict else None


def run_model(
    exp: Path, data: Path, out: Path, wanted: Collection[str], backend: str | None, count: int | None
) -> None:
    """Without a backend named, the papers' models run on pomegranate and a packaged one on native."""
    kind, utterances = record_kind(exp / MODEL), read_data_dir(data)
    if not utterances:
        raise PhonetkError(f"{data}: no utterances")
    model = load_package(exp / MODEL) if kind == Package.__name__ else load_record(exp / MODEL, GmmHmm)
    lexicon = _lexicon_for(utterances, model, exp) if "phones" in wanted else None
    with Jobs(count) as jobs, OutputFolder(out).writing(" ".join(wanted)) as draft:
        if isinstance(model, Package):
            shards = shards_with_spectra(utterances, jobs)
            job = partial(run_package, exp, lexicon, backend or PRODUCT_BACKEND, wanted, {})
        elif "peaks" in wanted:
            raise PhonetkError(f"{exp}: only a packaged model, such as exp/final, detects bursts")
        else:
            backend, shards = backend or "pomegranate", speaker_shards(utterances, feature_stats, jobs)
            aligning = "phones" in wanted
            job = (
                partial(align_gmm, model, lexicon, backend) if aligning else partial(decode_gmm, model, backend, False)
            )
        write_outputs({key: draft / FILES[key] for key in wanted}, jobs.map(job, shards, str(exp)))
