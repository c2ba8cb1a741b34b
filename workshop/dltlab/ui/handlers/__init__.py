"""What a tab may ask of the server."""
