#!/usr/bin/env bash
# Every stage on synthetic speech: offline, and in under a minute.
# Run with --help for the options.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$recipe/path.sh"
. "$PHONETK_STAGES/begin.sh"
. "$PHONETK_STAGES/all.sh"
