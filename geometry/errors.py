"""What the geometry stages raise."""


# Not a ValueError: pydantic would wrap one raised in a validator, and the message is meant for the user as it is.
class GeometryError(Exception):
    """A shape, a solid's file or a stored stage cannot be used. The message gives the cause and the remedy."""
