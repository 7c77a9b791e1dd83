"""One module per command: options in, a call of the Python API, a report out."""
