#!/usr/bin/env bash
# Copies part of a data directory. Usage: subset_data_dir.sh DATA OUT --first N
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk subset-data-dir "$@"
