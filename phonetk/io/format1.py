"""Stored records of format 1, brought up to the current format before they are read."""

from typing import Any

RENAMED_KINDS = {"Recogniser": "HybridRecogniser"}


def upgraded_record(kind: str, record: Any) -> Any:
    """`record` is the JSON of a class named `kind`. Its arrays are names, and stay as they are."""
    detector = record if kind == "BurstDetector" else record.get("detector") if kind == "Package" else None
    if detector:
        detector["clip_calibration"] = detector["calibration"]
    if kind == "Package":
        record["features"]["wav2vec2"] |= {"revision": None, "follows_config": False}
        record["features"]["options"] = {}
        record["recogniser_kind"] = "hybrid"
    return record
