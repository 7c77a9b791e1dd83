"""A bound for each value of something that the robot knows, such as its payload. Start at `by_value`."""
