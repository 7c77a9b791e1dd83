"""Which rows of a table are stops, and what those are evidence of.

`bound`, `export`, the model, `agent` and `app` may call it. Start at `measured`.
"""
