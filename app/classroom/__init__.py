"""The classroom page, and the code that makes it one file. The `lesson` command and users call it.

Its scripts lie in `model` (state and mathematics), `grid` (the rolls), `charts`, `controls` and `screens`.
"""
