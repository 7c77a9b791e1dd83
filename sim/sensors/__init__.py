"""What the robot measures, with its errors. The rest of `sim` and `agent` may call it."""
