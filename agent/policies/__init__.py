"""The built-in policies, users' own, and the contract that all of them keep.

`scoring`, `rare_events`, the top of `agent` and `app` may call it. Start at `built_in`.
"""
