"""What a record can have run. The module named by its `action` has `run(task)`, which gives its result."""
