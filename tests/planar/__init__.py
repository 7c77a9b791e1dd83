"""A separate model of a rigid robot on a plane, with Coulomb friction, and stops held against it."""
