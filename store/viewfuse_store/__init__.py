"""What the service and the workers share: settings, records in Redis, and files."""
