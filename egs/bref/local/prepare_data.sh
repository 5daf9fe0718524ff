#!/usr/bin/env bash
# Pairs audio and text by name, or fetches the French prompts.
# Usage: prepare_data.sh WORK
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk prepare-data --reader bref --default-corpus french-prompts "$1"
