"""The tutor: lessons, their data, progress, checks and resets."""
