"""What each command does: ``run_NAME`` turns parsed arguments into calls, and prints."""
