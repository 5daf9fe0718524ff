#!/usr/bin/env bash
# The product's recogniser, into exp/recogniser.
# Usage: 4_train_recogniser.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk train-recogniser "$2"
