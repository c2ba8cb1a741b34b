"""For instructors: hand-ins, the class report, the offline bundle, and a room of labs."""
