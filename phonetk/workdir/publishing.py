"""A stage's unfinished work, and its move into the work directory. Every step may be interrupted and repeated."""

import hashlib
import shutil
from pathlib import Path

import msgspec

import phonetk
from phonetk.errors import PhonetkError
from phonetk.io.files import read_json, write_json
from phonetk.io.records import FORMAT_VERSION
from phonetk.workdir import layout
from phonetk.workdir.provenance import Stamp
from phonetk.workdir.work import Work


def _code_digest() -> str:
    """Of phonetk's own source. Other code may have split the work, and so numbered its checkpoints, otherwise."""
    files = sorted(Path(phonetk.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class Draft:
    """`out` mirrors the work directory, and `scratch` holds checkpoints."""

    def __init__(self, work: Work, number: int) -> None:
        self._work, self._number = work, number
        self._folder = work.root / layout.draft(number)
        self.out, self.scratch = self._folder / "out", self._folder / "scratch"
        self._identity, self._names = self._folder / "identity.json", self._folder / "outputs.json"
        self._settings, self._inputs = work.settings_of(number), work.inputs_of(number)

    def begin(self) -> None:
        """Keeps an interrupted run's work if its settings, inputs and code were the same. Stage 0 never resumes."""
        made_from = [self._settings, self._inputs, _code_digest(), str(self._work.root)]
        identity = msgspec.json.decode(msgspec.json.encode(made_from))
        moved = not all((self.out / name).exists() for name in read_json(self._names, list) or ())
        published = moved and self._work.stamp(self._number)
        if self._number == 0 or published or read_json(self._identity, list) != identity:
            self.discard()
            write_json(self._identity, identity)

    @property
    def is_whole(self) -> bool:
        """Whether the stage had finished, and only the move is left."""
        return self._names.exists()

    def discard(self) -> None:
        """Deletes the draft and its checkpoints."""
        self._identity.unlink(missing_ok=True)  # first, so that nothing resumes from half a folder
        shutil.rmtree(self._folder, ignore_errors=True)

    def _claim(self, names: list[str]) -> None:
        """Before they are moved, so that an interrupted move is not taken for someone else's files."""
        root, claims = self._work.root, self._work.root / layout.claims(self._number)
        ours = {*(read_json(claims, list) or ())}
        if theirs := [name for name in names if name not in ours and (root / name).exists()]:
            raise PhonetkError(f"{root / theirs[0]}: not written by this recipe; move it, or choose another --work")
        write_json(claims, sorted({*ours, *names}))

    def publish(self, corpus: Path | None, other_sources: list[Path]) -> None:
        """Moves the outputs in, and stamps them. Stage 0 also says what it read."""
        work, number = self._work, self._number
        found = (str(file.relative_to(self.out)) for file in self.out.rglob("[!.]*") if file.is_file())
        names = read_json(self._names, list) or sorted(found)
        write_json(self._names, names)
        self._claim(names)
        work.retire(number)
        for name in names:
            if (self.out / name).exists():
                (work.root / name).parent.mkdir(parents=True, exist_ok=True)
                (self.out / name).replace(work.root / name)
        stamp = Stamp(
            work.options.run, self._settings, self._inputs, work.digests.of_all(names), format_version=FORMAT_VERSION
        )
        if corpus:
            stamp.corpus = work.digests.name(corpus)
            stamp.sources = work.sources(stamp.corpus, map(work.digests.name, other_sources))
        write_json(work.root / layout.stamp(number), stamp)
        shutil.rmtree(work.root / layout.attic(number), ignore_errors=True)
        self.discard()
