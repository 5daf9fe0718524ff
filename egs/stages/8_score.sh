#!/usr/bin/env bash
# exp/results.tsv and exp/report/index.html.
# Usage: 8_score.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk score "$2"
