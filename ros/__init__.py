"""What ROS defines. Nothing else reads or writes its files."""
