"""What the geometry stages raise."""


# Not a ValueError: pydantic would wrap one raised in a validator, and bury its message.
class GeometryError(Exception):
    """A shape, a solid's file or a stored stage cannot be used. The message gives cause and remedy."""
