"""The homework and its marker, which names the likely mistake. Two commands and users call it."""
