"""Each section is a function that takes the run and yields rows of the table."""
