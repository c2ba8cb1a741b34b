"""Installs dltlab. It runs before any package is there, so it uses the standard library alone."""
