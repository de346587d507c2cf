"""Scaling, encoding and reduction: fitted once, stored with the model, reused by predict."""
