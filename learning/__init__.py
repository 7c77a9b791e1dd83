"""Tables and logs in, models and speed limits out."""
