"""The commands for a class. Only `app.cli` calls them."""
