"""Results on disk: the folder, provenance, whole-or-nothing files, and opening results again."""
