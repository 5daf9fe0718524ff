#!/usr/bin/env bash
# Splits a data directory into DATA/splitN. Usage: split_data.sh DATA N
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk split-data "$@"
