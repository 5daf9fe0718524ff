#!/usr/bin/env bash
# Rebuilds the starter model's heads from public data. world.yaml has the settings, and 'phonetk starter' prints its card.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$recipe/path.sh"

# shellcheck disable=SC2034
help_message="Usage: $0 [options]
  --work DIR      where the model goes, as exp/final (default: the recipe's folder)
  --corpus DIR    a folder with VoxAngeles' zips, one for each language (default: fetch them)
  --timit DIR     a copy of TIMIT (default: fetch NLTK's sample)
An interrupted run resumes."
# shellcheck disable=SC2034
options="work corpus timit"
work=$recipe corpus='' timit=''
. "$PHONETK_ROOT/utils/parse_options.sh"

phonetk train-starter "$recipe/world.yaml" "$work/exp/final" ${corpus:+--corpus "$corpus"} ${timit:+--timit "$timit"}
