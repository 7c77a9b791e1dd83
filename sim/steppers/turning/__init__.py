"""Ways through time for a robot that steers on an open floor: arcs, adaptive strides and plain steps."""
