"""The classroom page: its HTML, CSS and JavaScript, and the code that makes them one file."""
