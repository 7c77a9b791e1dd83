"""ROS 2 parameter files, which only this folder reads and writes."""
