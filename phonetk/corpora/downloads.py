"""The free corpora that recipes use when given none, fetched once into the user's cache and checked."""

import gzip
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from filelock import FileLock

from phonetk.errors import PhonetkError
from phonetk.io.config import cache_folder
from phonetk.io.files import decode_text, files_under, numbered_lines, write_text

TIMIT_NOTICE = (
    "NLTK's TIMIT sample: 16 speakers, labelled by TIMIT's transcribers. "
    "(c) 1993 Linguistic Data Consortium, CC BY-NC-SA (no commercial use)."
)
FRENCH_NOTICE = "A one-speaker stand-in for BREF: Asterisk's French prompts. (c) 2006-2008 June Wallack, CC BY-SA 3.0."
_TIMIT_URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/timit.zip"
_TIMIT_MD5 = "34c047c4749a811287f2c652104d7849"
_FRENCH_URL = "https://downloads.asterisk.org/pub/telephony/sounds/releases/asterisk-core-sounds-fr-g722-1.6.1.tar.gz"
_FRENCH_LIST = "core-sounds-fr.txt"
# Of the files that we use, whichever way they arrive.
_TIMIT_SHA256 = "df23c8f0aa72925432154e43c22db13f2972f584a3ac06e0db3bf8764993908c"
_FRENCH_SHA256 = "30f6acc3a937731adc3f0f28dcff156ce859edf31157b3bfa223593d7e6c55b6"

Route = Callable[[Path], Path]


def tree_digest(root: Path, suffixes: Sequence[str]) -> str:
    """The SHA-256 of the names and contents of the files with these suffixes."""
    digest = hashlib.sha256()
    for file in files_under(root):
        if file.suffix in suffixes:
            digest.update(file.relative_to(root).as_posix().encode() + file.read_bytes())
    return digest.hexdigest()


def _run(*command: str | Path, folder: Path) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise PhonetkError(f"{command[0]} failed: {result.stderr.strip().rpartition(chr(10))[2]}")


def _download(url: str, known_hash: str | None, scratch: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    archive = pooch.retrieve(
        url, known_hash, url.rpartition("/")[2], scratch, downloader=pooch.HTTPDownloader(timeout=30)
    )
    return _unpacked(Path(archive), scratch)


def _unpacked(archive: Path, scratch: Path) -> Path:
    if archive.suffix == ".zip":
        shutil.unpack_archive(archive, scratch / "unpacked")
    else:
        shutil.unpack_archive(archive, scratch / "unpacked", filter="data")
    return scratch / "unpacked"


def _fetch(name: str, routes: dict[str, Route], prepare: Callable[[Path], Path]) -> Path:
    """Tries each route in turn. `prepare` checks what a route found and gives the folder to keep."""
    target = cache_folder() / name
    target.parent.mkdir(parents=True, exist_ok=True)
    failures = []
    with FileLock(f"{target}.lock"):
        for route_name, route in routes.items():
            if target.exists():
                break
            print(f"Fetching {name} from {route_name} into {target}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                try:
                    prepare(route(Path(scratch))).rename(target)
                except (OSError, ValueError, PhonetkError) as error:
                    failures.append(f"{route_name}: {str(error)[:100]}")
    if not target.exists():
        raise PhonetkError(f"could not fetch {name}; pass a copy with --corpus ({'; '.join(failures)})")
    return target


def _checked(folder: Path, suffixes: Sequence[str], expected: str) -> Path:
    if tree_digest(folder, suffixes) != expected:
        raise PhonetkError("the files do not have the expected hash")
    return folder


def _timit_from_zip(archive: Path, scratch: Path) -> Path:
    return _unpacked(archive, scratch) / "timit"


def _timit_from_conda(scratch: Path) -> Path:
    client = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if client is None:
        raise PhonetkError("no micromamba, mamba or conda")
    options = "--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"
    _run(client, "create", *options, "--prefix", scratch / "env", "nltk_data=2022.05.27", folder=scratch)
    return scratch / "env/lib/nltk_data/corpora/timit"


def timit_sample() -> Path:
    """The folder of NLTK's TIMIT sample."""
    homes = [Path(home) for home in os.environ.get("NLTK_DATA", "").split(os.pathsep) if home]
    homes.append(Path.home() / "nltk_data")
    homes += [
        Path(prefix, part, "nltk_data")
        for prefix in (sys.prefix, "/usr", "/usr/local")
        for part in ("", "share", "lib")
    ]
    routes: dict[str, Route] = {}
    for corpora in (Path(home, "corpora") for home in homes):
        if (corpora / "timit").is_dir():
            return corpora / "timit"
        if not routes and (archive := corpora / "timit.zip").is_file():
            routes[str(archive)] = partial(_timit_from_zip, archive)
    routes["NLTK"] = lambda scratch: _download(_TIMIT_URL, f"md5:{_TIMIT_MD5}", scratch) / "timit"
    routes["conda-forge (a 500 MB package)"] = _timit_from_conda
    return _fetch("timit-sample", routes, lambda folder: _checked(folder, (".wav", ".phn"), _TIMIT_SHA256))


def _french_from_debian(scratch: Path) -> Path:
    # Package lists of our own, so that this needs no root and no earlier 'apt-get update'.
    (scratch / "lists/partial").mkdir(parents=True)
    apt = "apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"
    _run(*apt, "update", folder=scratch)
    _run(*apt, "download", "asterisk-core-sounds-fr", "asterisk-core-sounds-fr-g722", folder=scratch)
    for package in scratch.glob("*.deb"):
        _run("dpkg", "-x", package, "unpacked", folder=scratch)
    sounds = scratch / "unpacked/usr/share/asterisk/sounds/fr_CA_f_June"
    listing = scratch / f"unpacked/usr/share/doc/asterisk-core-sounds-fr/{_FRENCH_LIST}.gz"
    (sounds / _FRENCH_LIST).write_bytes(gzip.decompress(listing.read_bytes()))
    return sounds


def _french_with_transcripts(sounds: Path) -> Path:
    """One folder, as the prompts have one speaker, with a transcript beside each."""
    _checked(sounds, (".g722",), _FRENCH_SHA256)
    listing = decode_text((sounds / _FRENCH_LIST).read_bytes(), _FRENCH_LIST)
    listing = re.sub(r"\.(?=vm-[\w-]+: )", ".\n", listing)  # two entries share a line
    texts = dict(line.split(":", 1) for _, line in numbered_lines(listing) if ":" in line)
    speaker = sounds.parent / "prompts" / "june"
    speaker.mkdir(parents=True)
    for audio in [file for file in files_under(sounds) if file.suffix == ".g722"]:
        name = audio.relative_to(sounds).with_suffix("").as_posix()
        moved = audio.rename(speaker / f"{name.replace('/', '-')}.g722")
        if text := texts.get(name, "").strip():
            write_text(moved.with_suffix(".txt"), text + "\n")
    return speaker.parent


def french_prompts() -> Path:
    """The folder of Asterisk's French prompts, with a transcript beside each."""
    routes: dict[str, Route] = {
        "Asterisk": lambda scratch: _download(_FRENCH_URL, None, scratch),
        "Debian": _french_from_debian,
    }
    return _fetch("french-prompts", routes, _french_with_transcripts)
