"""Where Databricks names and paths, in plans on their way to Spark, become local ones."""
