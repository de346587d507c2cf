"""Views, the data set, and how files become them."""
