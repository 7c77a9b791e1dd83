"""Files as people save them, in; datasets, out. It knows columns and units, and nothing of stops.

`stops`, `logs`, `export`, `agent` and `app` may call it. Start at `reader`.
"""
