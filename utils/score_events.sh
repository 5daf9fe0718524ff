#!/usr/bin/env bash
# Burst ROC and equal error rates. Usage: score_events.sh REF_CTM EVENTS
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk score-events "$@"
