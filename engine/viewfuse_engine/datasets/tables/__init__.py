"""From a table of cells to views: ids, column types, text, long tables and edge lists."""
