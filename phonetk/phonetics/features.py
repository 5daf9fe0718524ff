"""panphon's distinctive features, read from its data files. Importing panphon itself takes a second."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import yaml

# The table also lists thousands of letters with diacritics.
_BASE = re.compile("(c\u0327|([^\u02b0-\u036f,]\u032a?)(\u0361[^\u02b0-\u036f,]\u0327?\u032a?)?),")
_VALUES = {"+": 1, "-": -1, "0": 0}

Features = dict[str, int]  # panphon's name, such as 'voi': +1, -1, or 0 where it does not apply


@dataclass(frozen=True)
class FeatureTable:
    """`bases` has each IPA letter and tied pair, decomposed; `diacritics` has what each mark changes."""

    bases: dict[str, Features]
    diacritics: dict[str, Features]


@cache
def feature_table() -> FeatureTable:
    """Read once in each process."""
    spec = find_spec("panphon")
    assert spec and spec.origin
    data = Path(spec.origin).parent / "data"
    header, *lines = (data / "ipa_all.csv").read_text("utf-8").splitlines()
    rows = {
        unicodedata.normalize("NFD", row.pop("ipa")): row
        for row in csv.DictReader([header, *filter(_BASE.match, lines)])
    }
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    marks = yaml.load((data / "diacritic_definitions.yml").read_text("utf-8"), loader)["diacritics"]
    return FeatureTable(
        {symbol: {name: _VALUES[sign] for name, sign in row.items()} for symbol, row in rows.items()},
        {mark["marker"]: {name: _VALUES[sign] for name, sign in (mark["content"] or {}).items()} for mark in marks},
    )
