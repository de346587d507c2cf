"""Methods that keep a centre for each cluster in each view."""
