#!/usr/bin/env bash
# Both papers and the product on French audio and text: BREF-120, or with no --corpus a free stand-in.
# Run with --help for the options.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$recipe/path.sh"
. "$PHONETK_STAGES/begin.sh"
. "$PHONETK_STAGES/all.sh"
