#!/usr/bin/env bash
# The corpus into data/lang and data/<set>, by the recipe's own script.
# Usage: 0_prepare_data.sh RECIPE WORK
set -euo pipefail
exec "$1/local/prepare_data.sh" "$2"
