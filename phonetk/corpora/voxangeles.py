"""VoxAngeles: words in many languages with audited IPA phone times, as the publisher's zip for each language."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from phonetk.corpora.downloads import voxangeles_language
from phonetk.errors import PhonetkError
from phonetk.io.textgrid import PHONE_TIERS, find_tier, read_textgrid
from phonetk.phonetics.alphabets import is_pause
from phonetk.segments import Segment


def read_language(code: str, corpus: Path | None, scratch: Path) -> Iterator[tuple[Path, list[Segment]]]:
    """Each word's audio and phones. `corpus` holds the zips, or their folders; without it they are fetched."""
    if corpus is None:
        folder = voxangeles_language(code)
    elif found := next((path for path in sorted(corpus.rglob(code)) if path.is_dir()), None):
        folder = found
    elif archive := next(iter(sorted(corpus.rglob(f"{code}.zip"))), None):
        shutil.unpack_archive(archive, scratch)
        folder = scratch / code
    else:
        raise PhonetkError(f"{corpus}: no {code}.zip of VoxAngeles here")
    for path in sorted(folder.glob("*.TextGrid")):
        tier = find_tier(read_textgrid(path), None, PHONE_TIERS, path)
        if tier and tier.labelled and path.with_suffix(".wav").exists():
            yield path.with_suffix(".wav"), [phone for phone in tier.labelled if not is_pause(phone.label)]
