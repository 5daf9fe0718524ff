#!/usr/bin/env bash
# Boundary accuracy. Usage: score_boundaries.sh REF_CTM ALI_CTM
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk score-boundaries "$@"
