"""Stage 0: which corpus to read, and with which reader."""

import logging
import pkgutil
from pathlib import Path

from phonetk.corpora import downloads
from phonetk.errors import PhonetkError
from phonetk.io.files import real_path, write_text
from phonetk.io.model_files import LEXICON
from phonetk.stages.prepare_data.data_dirs import prepare_data
from phonetk.workdir import layout
from phonetk.workdir.running import Stage

_READERS = {name: f"phonetk.corpora.{name}:read_{name}" for name in ("timit", "bref", "folder")}
log = logging.getLogger(__name__)


def _default_corpus(name: str | None, work: Path) -> tuple[Path, str]:
    if name == "timit-sample":
        return downloads.timit_sample(), downloads.TIMIT_NOTICE
    if name == "french-prompts":
        return downloads.asterisk_prompts("fr"), downloads.FRENCH_NOTICE
    if name == "toy":
        from phonetk.corpora.toy import write_toy_corpus

        if not (work / layout.TOY_CORPUS / LEXICON).exists():  # written last
            write_toy_corpus(work / layout.TOY_CORPUS)
        return work / layout.TOY_CORPUS, "Synthetic speech made by phonetk; its figures say nothing about real speech."
    raise PhonetkError("this recipe needs --corpus DIR: a folder of audio and labels, or a Kaldi data directory")


def run(stage: Stage, reader: str, default: str | None) -> None:
    """Writes data/. `reader` is a name or 'module:function'; `default` names the corpus to use if none was given."""
    try:
        read = pkgutil.resolve_name(_READERS.get(reader, reader))
    except (ImportError, AttributeError, ValueError) as error:
        raise PhonetkError(f"cannot load the reader '{reader}': {error}") from None
    given = stage.work.options.corpus
    root, about = (
        (Path(given), f"The corpus in the folder '{Path(given).name}'.")
        if given
        else _default_corpus(default, stage.work.root)
    )
    log.warning("%s", about)
    prepare_data(stage, real_path(root), read)
    write_text(stage.out / layout.ABOUT, about + "\n")
