#!/usr/bin/env bash
# Writes ref.trn and hyp.trn for sclite. Usage: export_sclite.sh REF HYP OUT
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
exec phonetk export-sclite "$@"
