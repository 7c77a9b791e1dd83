"""The error raised for a description that cannot be used."""

from brakelab.common.errors import WorldError


class UrdfError(WorldError):
    """A URDF that cannot be used. It takes the file's name, and the rest of the sentence."""

    def __str__(self) -> str:
        return "robot.urdf '{}' {}".format(*self.args)
