"""Settings from YAML: the defaults in conf/, then each override in turn."""

import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import msgspec
import yaml

from phonetk.errors import PhonetkError, suggestion
from phonetk.io.files import read_text, write_text
from phonetk.phonetics.phone_set import KNOWN_CLASSES
from phonetk.settings import Settings

Tree = dict[str, Any]

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/, egs/ and utils/ inside the package; a checkout has them beside it.
SHARE = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parent
# Mappings whose keys are the user's own. The second kind is replaced whole, not merged.
_OPEN = {
    "corpus.speaker_sets",
    "corpus.transcripts",
    "phones.classes",
    "detectors.transitions",
    "features.options",
    "slurm.sbatch",
}
_REPLACED = {f"phones.{name}" for name in ("training_map", "scoring_map", "contexts", "ipa", "spellings")}


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    """Leaves scalars as text, so that phones such as 'no', 'y' and '2' survive; the schema converts them."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def read_yaml(path: Path) -> Tree:
    """A mapping whose scalars are all text."""
    try:
        # Editors and web pages leave tabs and no-break spaces where YAML wants plain ones.
        tree = yaml.load(read_text(path).replace("\u00a0", " ").expandtabs(2), _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PhonetkError(f"{path}:{line}: bad YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise PhonetkError(f"{path}: bad YAML: {error}") from None
    if not isinstance(tree, dict):
        raise PhonetkError(f"{path}: expected 'section:' lines, as in the files of conf/")
    return tree


def write_yaml(path: Path, tree: Tree) -> None:
    """Keeps the order of the keys."""
    plain = msgspec.to_builtins(tree)
    write_text(path, yaml.safe_dump(plain, allow_unicode=True, sort_keys=False, default_flow_style=None))


def read_override(path: Path) -> Tree:
    """A user's or a recipe's YAML, with the paths in it made absolute."""
    tree = read_yaml(path)
    corpus, features = tree.get("corpus"), tree.get("features")
    wav2vec2 = features.get("wav2vec2") if isinstance(features, dict) else None
    for section, key in ((corpus, "lexicon"), (wav2vec2, "model")):
        if isinstance(section, dict) and isinstance(section.get(key), str):
            beside, here = (base / Path(section[key]).expanduser() for base in (path.parent, Path()))
            if found := next((place for place in (beside, here) if place.exists()), None):
                section[key] = str(found.resolve())
    return tree


def _merge(base: Tree, override: Tree, source: str, prefix: str = "") -> Tree:
    merged = dict(base)
    for key, value in override.items():
        name = f"{prefix}{key}"
        if key not in base and prefix[:-1] not in _OPEN and not prefix.startswith("features.options."):
            raise PhonetkError(f"{source}: unknown setting '{name}'{suggestion(str(key), base)}")
        if isinstance(base.get(key), dict) and isinstance(value, dict) and name not in _REPLACED:
            merged[key] = _merge(base[key], value, source, f"{name}.")
        elif value is not None or prefix:  # a section whose lines are all commented out is empty
            merged[key] = value
    return merged


def validated(tree: Tree, source: str) -> Settings:
    """Settings from a whole tree. `source` is named in an error."""
    try:
        settings = msgspec.convert(tree, Settings, strict=False)
        for pattern in (settings.corpus.speaker_pattern, settings.phones.unscored_utterances):
            re.compile(pattern or "")
    except msgspec.ValidationError as error:
        raise PhonetkError(f"{source}: {str(error).replace('`$.', '`')}") from None
    except re.error as error:
        raise PhonetkError(f"{source}: bad regular expression '{error.pattern!s}': {error}") from None
    if not settings.phones.classes.get("silence"):
        raise PhonetkError(f"{source}: phones.classes.silence needs at least one label")
    for name, transition in settings.detectors.transitions.items():
        if not re.fullmatch(r"\w[\w-]*", name):
            raise PhonetkError(f"{source}: the transition name '{name}' may hold only letters, digits and '-'")
        for side in (transition.left, transition.right) if transition else ():
            if side not in (*KNOWN_CLASSES, *settings.phones.classes):
                raise PhonetkError(f"{source}: transition '{name}' names the unknown phone class '{side}'")
    return settings


def load_settings(*overrides: tuple[str, Tree]) -> Settings:
    """Each override is (where it came from, its contents)."""
    tree: Tree = {}
    for path in sorted((SHARE / "conf").glob("*.yaml")):
        tree |= read_yaml(path)
    settings = validated(tree, str(SHARE / "conf"))
    for source, override in overrides:
        tree = _merge(tree, override, source)
        settings = validated(tree, source)
    return settings


def settings_from(*paths: Path) -> Settings:
    """The defaults, overridden by each of these files in turn."""
    return load_settings(*((str(path), read_override(path)) for path in paths))


def cache_folder() -> Path:
    """Where downloads go."""
    import platformdirs

    return Path(os.environ.get("PHONETK_CACHE") or platformdirs.user_cache_dir("phonetk")).absolute()


def recipe_overrides(recipe: Path) -> list[Path]:
    """A recipe's own YAML files, in order."""
    return sorted((recipe / "conf").glob("*.yaml"))
