#!/usr/bin/env bash
# Event detectors, into exp/detector.
# Usage: 5_train_detectors.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk train-detectors "$2"
