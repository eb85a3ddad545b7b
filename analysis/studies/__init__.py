"""The base classes of the experiments, and what running one into a folder means."""
