"""What to run, where results live and who runs it."""
