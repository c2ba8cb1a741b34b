"""Writes a planned table to Delta."""
