"""Multi-view DBSCAN."""
