"""The default method, which needs no tuning."""
