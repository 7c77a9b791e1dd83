"""What a robot meets on a route, and what its lidars see of it."""
