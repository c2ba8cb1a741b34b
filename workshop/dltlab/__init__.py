"""Delta Live Tables on a laptop: a tutor, and the runtime under it."""
