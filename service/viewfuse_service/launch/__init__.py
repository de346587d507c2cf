"""Starts Redis, workers and the API as processes, and keeps them running."""
