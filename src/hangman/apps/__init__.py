"""The command line, the page and the benchmark."""
