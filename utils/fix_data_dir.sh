#!/usr/bin/env bash
# Sorts a data directory and drops incomplete utterances. Usage: fix_data_dir.sh DATA
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk fix-data-dir "$@"
