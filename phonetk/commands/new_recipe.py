"""A recipe copied out of the package, to run and edit anywhere."""

import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from phonetk.errors import PhonetkError
from phonetk.io.config import SHARE
from phonetk.io.files import write_text

_PARTS = ("run.sh", "cmd.sh", "conf", "local", "world.yaml")


def recipe_folders() -> dict[str, Path]:
    """Each recipe's folder, by name."""
    return {script.parent.name: script.parent for script in sorted(SHARE.glob("egs/*/run.sh"))}


def new_recipe(name: str, folder: Path) -> None:
    """Copies a recipe, the stages and utils into a new folder that runs by itself."""
    recipes = recipe_folders()
    if name not in recipes:
        raise PhonetkError(f"no recipe '{name}': choose from {', '.join(recipes)}")
    if folder.exists() and any(folder.iterdir()):
        raise PhonetkError(f"{folder}: not empty; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    for source in (*(recipes[name] / part for part in _PARTS), SHARE / "egs/stages", SHARE / "utils"):
        if source.is_dir():
            shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
        elif source.exists():
            shutil.copyfile(source, folder / source.name)
    for script in folder.rglob("*.sh"):
        script.chmod(0o755)
    write_text(
        folder / "path.sh",
        "# shellcheck shell=bash\n"
        "# Written by 'phonetk new' for the interpreter that ran it.\n"
        'PHONETK_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd -P)\n'
        "export PHONETK_ROOT\n"
        "export PHONETK_STAGES=$PHONETK_ROOT/stages\n"
        f"export PATH={shlex.quote(_executable_folder())}:$PATH\n",
    )


def _executable_folder() -> str:
    running = Path(sys.argv[0])
    return str(running.absolute().parent) if running.name == "phonetk" else sysconfig.get_path("scripts")
