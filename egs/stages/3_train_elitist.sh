#!/usr/bin/env bash
# The elitist iterations, into exp/elitist.
# Usage: 3_train_elitist.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk train-elitist "$2"
