"""The commands that test policies. Only `app.cli` calls them."""
