#!/usr/bin/env bash
# Generates the corpus in WORK/corpus.
# Usage: prepare_data.sh WORK
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk prepare-data --reader folder --default-corpus toy "$1"
