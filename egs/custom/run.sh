#!/usr/bin/env bash
# Both papers and the product on your own folder of audio and labels, given as --corpus.
# Run with --help for the options.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$recipe/path.sh"
. "$PHONETK_STAGES/begin.sh"
. "$PHONETK_STAGES/all.sh"
