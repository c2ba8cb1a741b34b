"""Each command's name, flags and help. The work is imported on use, to keep start-up quick."""
