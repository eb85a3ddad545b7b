"""Experiments, their metrics and result files, figures, the report, and the command line."""
