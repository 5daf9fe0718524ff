#!/usr/bin/env bash
# Token confidence, and the movable model exp/final.
# Usage: 6_package.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk package "$2"
