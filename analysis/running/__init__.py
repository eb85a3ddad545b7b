"""Running an experiment: its options, the model protocol, the sweep, jobs, shards and SLURM."""
