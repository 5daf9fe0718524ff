#!/usr/bin/env bash
# Reads TIMIT's tree, or fetches the sample.
# Usage: prepare_data.sh WORK
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk prepare-data --reader timit --default-corpus timit-sample "$1"
