"""What would make a file pass: the cause, a change, a fixed file, or a brake. `commissioning` calls it."""
