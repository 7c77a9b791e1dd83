"""The tasks that a policy plays, and what chance decides in each episode.

`policies`, `scoring`, `rare_events`, the top of `agent` and `app` may call it.
"""
