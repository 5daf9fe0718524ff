#!/usr/bin/env bash
# Trigger tables. Usage: score_triggers.sh REF_CTM HYP_CTM
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk score-triggers "$@"
