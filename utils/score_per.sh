#!/usr/bin/env bash
# Phone error rate. Usage: score_per.sh REF HYP
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk score-per "$@"
