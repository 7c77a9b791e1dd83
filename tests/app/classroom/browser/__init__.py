"""The page in real browsers. It is a package so that its tests can share one of each, and then close it."""
