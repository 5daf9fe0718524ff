"""Pretrained models from huggingface.co, by pinned revision, or from a folder of the user's."""

import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from phonetk.errors import PhonetkError

WHISPER_FOLDER = "PHONETK_WHISPER"
_WHISPER_REVISIONS = {
    "tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}


def whisper_folder(size: str, files: Sequence[str]) -> Path:
    """A folder with these files of openai/whisper-SIZE, fetched on first use.

    $PHONETK_WHISPER may name a copy of the model, or a folder that holds copies as whisper-SIZE.
    """
    if local := os.environ.get(WHISPER_FOLDER):
        folder = Path(local, f"whisper-{size}") if Path(local, f"whisper-{size}").is_dir() else Path(local)
        if missing := [name for name in files if not (folder / name).is_file()]:
            raise PhonetkError(f"{folder}: ${WHISPER_FOLDER} must hold {missing[0]} of openai/whisper-{size}")
        return folder

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    name, revision = f"openai/whisper-{size}", _WHISPER_REVISIONS.get(size, "main")
    cached = [try_to_load_from_cache(name, file, revision=revision) for file in files]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    if sys.stderr.isatty():
        print(f"Fetching {name} from huggingface.co, once.", file=sys.stderr)
    else:
        disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return [Path(hf_hub_download(name, file, revision=revision)).parent for file in files][0]  # noqa: RUF015
    except Exception as error:  # its HTTP client's errors share no other base
        raise PhonetkError(
            f"cannot fetch the pretrained {name} from huggingface.co ({type(error).__name__}): "
            f"copy its {', '.join(files)} into a folder, and set {WHISPER_FOLDER} to that"
        ) from None
