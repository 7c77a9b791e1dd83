"""The error raised for a user's policy that fails."""

from brakelab.learning import InputError


class PolicyError(InputError):
    """A user's policy failed to load, raised an error, returned no number, hung or ended its process."""
