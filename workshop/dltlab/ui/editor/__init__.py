"""The files that the page edits, and typing that is not saved yet."""
