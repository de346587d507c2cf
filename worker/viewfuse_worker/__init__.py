"""Celery wakes a slot, the slot claims a record, and its runner process calls the engine."""
