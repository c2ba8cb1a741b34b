"""Runs each job in a fresh worker process and relays its events."""
