"""Whole commands against their baselines. Run it with scripts/benchmark."""
