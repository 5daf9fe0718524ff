# shellcheck shell=bash
# Defaults for where jobs run; --cmd and --nj override them. Slurm resources go in conf/, under "slurm:".
# cmd=slurm
# nj=32
