"""The commands that lead from a real robot's logs to its limits. Only `app.cli` calls them."""
