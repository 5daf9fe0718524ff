# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by a recipe's run.sh, which has set $recipe. Reads the options, locks the work directory and defines run_stage.
help_message="Usage: $0 [options]    The work directory remembers all but the first three.
  --stage N, --stop-stage N      run stages N to N, from 0 to 8
  --work DIR                     where data/, exp/ and log/ go (default: the recipe's folder)
  --corpus DIR                   the corpus's folder
  --config FILE                  YAML that overrides conf/
  --test-speakers A,B            test on these speakers and train on the rest
  --features NAME                the front end: mfcc, wav2vec2 or whisper
  --backend pomegranate|native   HMM inference for the papers' models
  --nj N                         jobs at a time (default: the machine's cores)
  --cmd local|slurm              where jobs run
Give 'none' to forget a corpus, config or list of speakers.
Example: $0 --stage 3"
remembered=(corpus config test_speakers features backend nj cmd)
options="stage stop_stage work ${remembered[*]}"
stage=0 stop_stage=8 work=$recipe
unset "${remembered[@]}"
. "$recipe/cmd.sh"
. "$PHONETK_ROOT/utils/parse_options.sh"
if [ $# -gt 0 ]; then
  echo "$0: unexpected argument $1 (try --help)" >&2
  exit 2
fi
given=()
for name in "${remembered[@]}"; do
  [ -z "${!name:-}" ] || given+=("--${name//_/-}=${!name}")
done

mkdir -p -- "$work/.run"
work=$(cd -- "$work" && pwd -P)
exec 9>>"$work/.run/lock"
phonetk begin-run "$recipe" "$work" --lock-fd 9 --stage="$stage" --stop-stage="$stop_stage" ${given[@]+"${given[@]}"}
export PHONETK_RESUME=1

run_stage() {
  if [ "$stage" -le "${1%%_*}" ] && [ "${1%%_*}" -le "$stop_stage" ]; then
    "$PHONETK_STAGES/$1.sh" "$recipe" "$work"
  fi
}
