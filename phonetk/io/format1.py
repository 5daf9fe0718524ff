"""Stored records of format 1, brought up to the current format before they are read."""

from typing import Any


def upgraded_record(kind: str, record: Any) -> Any:
    """`record` is the JSON of a class named `kind`. Its arrays are names, and stay as they are."""
    detector = record if kind == "BurstDetector" else record.get("detector") if kind == "Package" else None
    if detector:
        detector["clip_calibration"] = detector["calibration"]
    if kind == "Package":
        record["features"]["wav2vec2"]["follows_config"] = False
    return record
