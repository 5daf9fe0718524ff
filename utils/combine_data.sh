#!/usr/bin/env bash
# Joins data directories. Usage: combine_data.sh OUT DATA...
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk combine-data "$@"
