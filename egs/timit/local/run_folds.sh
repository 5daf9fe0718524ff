#!/usr/bin/env bash
# Runs the recipe on four speaker folds of the TIMIT sample and scores them as one, with bootstrap intervals.
# Usage: run_folds.sh DIR [run.sh options]    Writes DIR/RESULTS.md and DIR/report/.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
. "$recipe/path.sh"
folder=${1:?usage: run_folds.sh DIR [run.sh options]}
shift
# Dialect regions {1, 5}, {2, 6}, {3, 7} and {4, 8}.
folds=("fvmh0,mcpm0,ftlg0,mbgt0" "faem0,marc0,fapb0,mbma1" "falk0,madc0,fblv0,madd0" "falr0,maeb0,fbcg1,mbcg0")
for fold in 1 2 3 4; do
  "$recipe/run.sh" --work "$folder/fold$fold" --test-speakers "${folds[fold - 1]}" --stop-stage 7 "$@"
done
phonetk results "$folder"/fold[1-4] --markdown "$folder/RESULTS.md" --report "$folder/report"
