"""A user's own files: which ones a key can name, and changing them with undo."""
