#!/usr/bin/env bash
# Rebuilds the landmark network, which measures VOT for every model, from public data. phonetk/weights/landmarks.md is its card.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$recipe/path.sh"

# shellcheck disable=SC2034
help_message="Usage: $0 [options]
  --work DIR      where exp/landmarks.safetensors goes (default: the recipe's folder)
  --corpus DIR    a copy of TIMIT (default: fetch NLTK's sample)
  --marked WORK   in place of TIMIT: any recipe's work directory, after stage 0, whose labels mark releases
  --others LIST   other clean speech, as folders or the names of public corpora; or none
  --steps N       of training
Copy the result into a model's folder to use it there."
# shellcheck disable=SC2034
options="work corpus marked others steps"
work=$recipe corpus='' marked='' steps=18000
others=english-prompts,spanish-prompts,italian-prompts,russian-prompts,russian-sentences
. "$PHONETK_ROOT/utils/parse_options.sh"

if [ -z "$marked" ]; then
  marked=$work/data/timit
  [ -d "$marked" ] || phonetk new timit "$marked"
  "$marked/run.sh" --stop-stage 0 ${corpus:+--corpus "$corpus"}
fi
phonetk train-landmarks "$marked" "$work/exp" --others "$others" --steps "$steps"
