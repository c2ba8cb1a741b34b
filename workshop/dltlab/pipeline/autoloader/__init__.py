"""Auto Loader and `read_files`, built on Spark's own file sources."""
