"""Running a function over the shards of a corpus: in local processes or on Slurm."""
