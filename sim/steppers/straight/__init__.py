"""Ways through time for a robot that drives straight at a wall: leaps, strides and plain steps."""
