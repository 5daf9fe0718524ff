#!/usr/bin/env bash
# Decode, align and detect on the test sets.
# Usage: 7_run_test.sh RECIPE WORK
set -euo pipefail
. "$1/path.sh"
exec phonetk run-test "$2"
