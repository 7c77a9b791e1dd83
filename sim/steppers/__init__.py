"""Steppers, or ways through time: for a robot that drives straight, and for one that turns.

Each of the two folders has the `RunState` that its steppers move, and the controller that commands them.
`Simulator` picks one, and only the drive calls it.
"""
