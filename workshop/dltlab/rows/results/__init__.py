"""Whole results, which are sorted, filtered and paged as Spark SQL would."""
