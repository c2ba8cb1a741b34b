"""Change data capture: change feeds and snapshots, kept as SCD type 1 or 2."""
