"""The homework: five functions to write, and the marker that names the likely mistake."""
