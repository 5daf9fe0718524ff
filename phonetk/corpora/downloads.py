"""The free corpora that recipes use when given none, fetched once into the user's cache and checked."""

import gzip
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from phonetk.errors import PhonetkError
from phonetk.io.config import cache_folder
from phonetk.io.files import files_under, numbered_lines, read_text, write_text

TIMIT_NOTICE = (
    "NLTK's TIMIT sample: 16 speakers, labelled by TIMIT's transcribers. "
    "(c) 1993 Linguistic Data Consortium, CC BY-NC-SA (no commercial use)."
)
FRENCH_NOTICE = "A one-speaker stand-in for BREF: Asterisk's French prompts. (c) 2006-2008 June Wallack, CC BY-SA 3.0."
_TIMIT_URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/timit.zip"
_TIMIT_MD5 = "34c047c4749a811287f2c652104d7849"
_PROMPTS_URL = "https://downloads.asterisk.org/pub/telephony/sounds/releases/asterisk-core-sounds-{}-g722-1.6.1.tar.gz"
_VOXANGELES_URL = "https://github.com/pacscilab/voxangeles/raw/main/data/audited_aligned/{}.zip"
_RUSSIAN_URL = "http://festvox.org/festival/voices/russian/msu_ru_nsh_clunits-0.5.tar.bz2"
# Of the files that we use, whichever way they arrive.
_TIMIT_SHA256 = "df23c8f0aa72925432154e43c22db13f2972f584a3ac06e0db3bf8764993908c"
_RUSSIAN_SHA256 = "1026632cfea50e586ee5fa69a442b28b7ad19382fc28826999b6dac67a444915"


class _Prompts(NamedTuple):
    name: str
    speaker: str
    sha256: str


_PROMPTS = {
    "en": _Prompts("english-prompts", "allison", "40d7f99c6aa418cdbfa5b7dc9f92bcd203ef58193970ea1224283a63ec089a09"),
    "es": _Prompts("spanish-prompts", "allison", "050ba5fd0efe30c3657a101474ab30d83b0439e5f813f28f9f054ac0b9f0004f"),
    "fr": _Prompts("french-prompts", "june", "30f6acc3a937731adc3f0f28dcff156ce859edf31157b3bfa223593d7e6c55b6"),
    "it": _Prompts("italian-prompts", "carlo", "4fcd3c908d6c6eb466132e9a695b2bd41e3b59fe1917c2378015a62cb91a27d3"),
    "ru": _Prompts("russian-prompts", "ivrvoice", "568dd2968924116930526b8e3c24ee10c6fb73649fd66deb4513c4dbe1d7a387"),
}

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
    elif not hasattr(tarfile, "data_filter"):
        raise PhonetkError(f"{archive.name}: unpacking it safely needs Python 3.11.4 or later")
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


def _from_debian(packages: Sequence[str], scratch: Path) -> Path:
    # Package lists of our own, so that this needs no root and no earlier 'apt-get update'.
    (scratch / "lists/partial").mkdir(parents=True)
    apt = "apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"
    _run(*apt, "update", folder=scratch)
    _run(*apt, "download", *packages, folder=scratch)
    for package in scratch.glob("*.deb"):
        _run("dpkg", "-x", package, "unpacked", folder=scratch)
    return scratch / "unpacked/usr/share"


def _prompts_from_debian(language: str, scratch: Path) -> Path:
    package, listing = f"asterisk-core-sounds-{language}", f"core-sounds-{language}.txt"
    share = _from_debian([package, f"{package}-g722"], scratch)
    (sounds,) = (share / "asterisk/sounds").glob(f"{language}_??_*")
    (sounds / listing).write_bytes(gzip.decompress((share / "doc" / package / f"{listing}.gz").read_bytes()))
    return sounds


def _with_transcripts(language: str, sounds: Path) -> Path:
    """One folder, as the prompts have one speaker, with a transcript beside each."""
    _checked(sounds, (".g722",), _PROMPTS[language].sha256)
    listing = read_text(sounds / f"core-sounds-{language}.txt", language)
    listing = re.sub(r"\.(?=vm-[\w-]+: )", ".\n", listing)  # two French entries share a line
    texts = dict(line.split(":", 1) for _, line in numbered_lines(listing) if ":" in line)
    speaker = sounds.parent / "prompts" / _PROMPTS[language].speaker
    speaker.mkdir(parents=True)
    for audio in [file for file in files_under(sounds) if file.suffix == ".g722" and file.stat().st_size]:
        name = audio.relative_to(sounds).with_suffix("").as_posix()
        moved = audio.rename(speaker / f"{name.replace('/', '-')}.g722")
        if text := texts.get(name, "").strip():
            write_text(moved.with_suffix(".txt"), text + "\n")
    return speaker.parent


def asterisk_prompts(language: str) -> Path:
    """The folder of Asterisk's prompts in en, es, fr, it or ru, with a transcript beside each."""
    routes: dict[str, Route] = {
        "Asterisk": partial(_download, _PROMPTS_URL.format(language), None),
        "Debian": partial(_prompts_from_debian, language),
    }
    return _fetch(_PROMPTS[language].name, routes, partial(_with_transcripts, language))


def _russian_speech(unpacked: Path) -> Path:
    (voice,) = unpacked.rglob("msu_ru_nsh_clunits")
    for part in ("wav", "lab"):
        os.renames(voice / part, unpacked / "corpus/nsh" / part)
    return _checked(unpacked / "corpus", (".wav", ".lab"), _RUSSIAN_SHA256)


def russian_sentences() -> Path:
    """The folder of Festival's Russian voice: 100 minutes by one speaker, with machine-aligned phones."""
    routes: dict[str, Route] = {
        "Festvox": partial(_download, _RUSSIAN_URL, None),
        "Debian": partial(_from_debian, ["festvox-ru"]),
    }
    return _fetch("russian-sentences", routes, _russian_speech)


def voxangeles_language(code: str) -> Path:
    """The folder of one language of VoxAngeles."""
    routes: dict[str, Route] = {"its publisher": partial(_download, _VOXANGELES_URL.format(code), None)}
    return _fetch(f"voxangeles/{code}", routes, lambda unpacked: unpacked / code)


PUBLIC_CORPORA: dict[str, Callable[[], Path]] = {
    "timit-sample": timit_sample,
    "russian-sentences": russian_sentences,
    **{prompts.name: partial(asterisk_prompts, language) for language, prompts in _PROMPTS.items()},
}
