"""The commands that measure stops and learn from them. Only `app.cli` calls them."""
