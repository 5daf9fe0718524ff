#!/usr/bin/env bash
# Pairs audio and labels by name, or reads a Kaldi data directory.
# Usage: prepare_data.sh WORK
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk prepare-data --reader folder "$1"
