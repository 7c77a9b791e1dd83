"""Reads the topics of a ROS 1 or ROS 2 bag into arrays. Start at `reader`."""
