"""Backends and front ends by name, from entry points."""

from importlib.metadata import EntryPoint, entry_points

from phonetk.errors import PhonetkError

BACKENDS = "phonetk.backends"
FRONT_ENDS = "phonetk.front_ends"


def find_plugin(group: str, name: str) -> EntryPoint:
    """The entry point of that name, or an error that lists those there are."""
    known = {entry.name: entry for entry in entry_points(group=group)}
    if name not in known:
        kind = "backend" if group == BACKENDS else "front end"
        raise PhonetkError(f"unknown {kind} '{name}': choose from {', '.join(sorted(known))}")
    return known[name]
