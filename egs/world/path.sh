# shellcheck shell=bash
. "$(dirname "${BASH_SOURCE[0]:-$0}")/../../path.sh"
