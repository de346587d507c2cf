"""Methods that cut similarity graphs by their eigenvectors."""
