"""The listener, who gets in, and the routes."""
