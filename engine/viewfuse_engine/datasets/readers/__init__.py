"""One module a file format. Each has `read(request)`, which gives the tables and matrices in the file."""
