"""Progress bars, on a terminal only: in a log they would be noise."""

import sys
from typing import Any

from tqdm import tqdm

tqdm.monitor_interval = 0  # its thread would not survive the fork into workers


def progress_bar(total: float, label: str, shown: bool = True) -> Any:
    """A tqdm bar that appears only if the work takes a while."""
    return tqdm(
        total=total,
        desc=label,
        leave=False,
        position=0,
        disable=not (shown and sys.stderr.isatty()),
        miniters=0,
        delay=0.2,
        bar_format="{desc} {percentage:3.0f}%|{bar:20}| {elapsed}",
    )
