#!/usr/bin/env bash
# feats.scp (10 ms) and multitaper.scp (1 ms) for every set.
# Usage: 1_make_features.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk make-features "$2"
