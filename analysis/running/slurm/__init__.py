"""Handing a job's shards to SLURM as an array, with one merge that waits for them."""
