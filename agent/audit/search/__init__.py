"""The search for a touch, where the argument falls short. The rest of the audit calls it."""
