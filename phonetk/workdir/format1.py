"""Settings that a work directory of format 1 remembers. Its default phone lists gave way to features, which must not
outdate its finished stages.
"""

import hashlib
import json
from typing import Any

# Digests of that format's defaults.
_DEFAULT_CLASSES = {
    "closure": "4f53cda1",
    "stop": "4b35f6df",
    "affricate": "093d2dbc",
    "fricative": "12294022",
    "nasal": "643c45b2",
    "approximant": "7d27a857",
    "vowel": "4df9a672",
}
_DEFAULT_CONTEXTS = "e5a1870f"
_DEFAULT_TARGETS, _DEFAULT_PARTNERS = "6e468f98", "34a52e33"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def upgrade_settings(settings: dict[str, Any]) -> None:
    """Replaces each default of that time with today's, in whichever sections there are."""
    if features := settings.get("features"):
        features["wav2vec2"] |= {"revision": None, "follows_config": True}
        features["options"] = {}
    if phones := settings.get("phones"):
        classes = phones["classes"].items()
        phones["classes"] = {name: labels for name, labels in classes if _digest(labels) != _DEFAULT_CLASSES.get(name)}
        if _digest(phones["contexts"]) == _DEFAULT_CONTEXTS:
            phones["contexts"] = {}
        if _digest(phones["targets"]) == _DEFAULT_TARGETS:
            phones["targets"].remove("sh")
        if _digest(phones["voiced_partners"]) == _DEFAULT_PARTNERS:
            phones["voiced_partners"] = [label for label in phones["voiced_partners"] if label not in ("g", "zh")]
