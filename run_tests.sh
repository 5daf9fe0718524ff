#!/usr/bin/env bash
# Every check: ruff, mypy, shellcheck, import-linter and pytest, which gets any arguments.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
. ./path.sh
ruff check .
ruff format --check --quiet .
mypy
shellcheck ./*.sh .ci/run utils/*.sh egs/*/*.sh egs/*/local/*.sh tests/*.sh
lint-imports
pytest --numprocesses 2 -ra "$@"
