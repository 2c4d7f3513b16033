"""What the viewer shows: which model, at which moment, which parts of it, and in what surroundings."""
