"""The camera and the live window. They draw recorded motion, and take no part in the physics.

Only Gymnasium's `render` and `app` call it.
"""
