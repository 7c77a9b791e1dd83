"""One module a command: options in, a call of the Python API, a report out. Only `app.cli` calls them."""
