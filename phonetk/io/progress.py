"""Progress bars that stay readable when standard error is a file."""

import sys
from typing import Any

from tqdm import tqdm

tqdm.monitor_interval = 0  # its thread would not survive the fork into workers


def progress_bar(total: float, label: str, shown: bool = True) -> Any:
    terminal = sys.stderr.isatty()
    return tqdm(
        total=total,
        desc=label,
        leave=False,
        position=0,
        disable=not shown,
        miniters=0,
        delay=0.2 if terminal else 0.5,
        mininterval=0.1 if terminal else 1,
        bar_format="{desc} {percentage:3.0f}%|{bar:20}| {elapsed}",
    )
