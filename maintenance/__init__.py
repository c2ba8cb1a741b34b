"""The programs behind the scripts that maintainers run."""
