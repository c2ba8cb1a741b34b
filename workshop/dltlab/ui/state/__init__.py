"""What the page is open on, the work under way, and the updates that it has read."""
