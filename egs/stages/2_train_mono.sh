#!/usr/bin/env bash
# Monophone HMMs and a bigram, into exp/mono.
# Usage: 2_train_mono.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk train-mono "$2"
