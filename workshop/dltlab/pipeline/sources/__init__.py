"""Finding and reading source: files, notebooks, archives and bundles. Needs no Spark."""
