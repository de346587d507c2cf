"""The rules by which a fitted model places new samples, one module a rule."""
