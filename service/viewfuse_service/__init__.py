"""The HTTP API and the `viewfuse` command."""
