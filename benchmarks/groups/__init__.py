"""One module for each table: `run()` yields the rows, and the docstring is the title."""
