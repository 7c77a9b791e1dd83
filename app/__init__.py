"""The command line, figures and the classroom page."""
