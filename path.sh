# shellcheck shell=bash
# Source this to put phonetk on PATH. On first use it builds .venv; PHONETK_ENV names an environment of your own.
PHONETK_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd -P)
export PHONETK_ROOT
export PHONETK_STAGES=$PHONETK_ROOT/egs/stages
if [ -z "${PHONETK_ENV:-}" ]; then
  "${PYTHON:-python3}" "$PHONETK_ROOT/utils/setup_env.py" "$PHONETK_ROOT/.venv" || return 1
fi
export PATH=${PHONETK_ENV:-$PHONETK_ROOT/.venv}/bin:$PATH
