"""Methods that learn one fused graph from the views."""
