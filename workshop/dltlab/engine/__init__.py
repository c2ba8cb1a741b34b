"""Java, the JARs and the Spark Connect server."""
