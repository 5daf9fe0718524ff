#!/usr/bin/env bash
# Checks a data directory. Usage: validate_data_dir.sh DATA
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk validate-data-dir "$@"
