slurm:               # resources of one job under --cmd slurm
  partition: null
  minutes: 240
  memory_gb: 2       # 0 asks for no particular amount
  sbatch: {}         # any further sbatch options, such as account: lab
