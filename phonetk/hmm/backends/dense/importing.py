"""pomegranate's DenseHMM, without the wait for apricot.

pomegranate imports apricot for one way of starting k-means. Importing it compiles code and loads scikit-learn and
pandas, which takes three times as long as all the rest. So it is put off until something calls it.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

_SELECTORS = ("FacilityLocationSelection", "FeatureBasedSelection")


def _imported_on_call(name: str) -> Callable[..., Any]:
    return lambda *arguments, **options: getattr(import_module("apricot"), name)(*arguments, **options)


def _dense_hmm() -> Any:
    stand_in = ModuleType("apricot")
    vars(stand_in).update({name: _imported_on_call(name) for name in _SELECTORS})
    sys.modules.setdefault("apricot", stand_in)
    try:
        return import_module("pomegranate.hmm").DenseHMM
    finally:
        if sys.modules["apricot"] is stand_in:
            del sys.modules["apricot"]


DenseHMM = _dense_hmm()
