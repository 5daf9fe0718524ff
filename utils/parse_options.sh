# shellcheck shell=bash
# Source this to read '--some-name value' or '--some-name=value' into $some_name, as in Kaldi.
# The script first lists its options in $options, and may set $help_message. Other arguments stay in "$@".
while [[ ${1:-} == -?* ]]; do
  if [[ $1 == --help || $1 == -h ]]; then
    printf '%s\n' "${help_message:-no help}"
    exit 0
  fi
  [[ $1 != *=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
  option_name=${1#--}
  option_name=${option_name//-/_}
  if [[ " ${options:-} " != *" $option_name "* || $option_name == *" "* ]]; then
    echo "$0: unknown option $1 (try --help)" >&2
    exit 2
  fi
  if [[ $# -lt 2 || -z $2 || $2 == --* ]]; then
    echo "$0: $1 needs a value" >&2
    exit 2
  fi
  printf -v "$option_name" %s "$2"
  shift 2
done
