"""What a dataset's stops start from, and the columns that come of them. `sim.measurement` calls it."""
