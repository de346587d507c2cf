"""Methods that find a linear representation which the views share."""
