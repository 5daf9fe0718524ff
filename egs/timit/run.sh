#!/usr/bin/env bash
# Both papers and the product on TIMIT, or with no --corpus on NLTK's sample of it.
# Run with --help for the options.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$recipe/path.sh"
. "$PHONETK_STAGES/begin.sh"
. "$PHONETK_STAGES/all.sh"
