"""From settings and source files to written Delta tables."""
