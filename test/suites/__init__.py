"""One module for each kind of test file, with a function that runs one such file."""
