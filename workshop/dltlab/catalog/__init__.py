"""What a lab stores, and how Databricks names and paths lead to it. Needs no JVM."""
