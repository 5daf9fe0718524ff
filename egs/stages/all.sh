# shellcheck shell=bash
# Runs the numbered scripts beside this one, in order. Sourced after begin.sh.
for script in "$PHONETK_STAGES"/[0-9]_*.sh; do
  run_stage "$(basename "$script" .sh)"
done
