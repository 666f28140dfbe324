"""The errors that bad input raises."""


class VesselGraphError(ValueError):
    """Base of every error that bad input raises. The message names the cause."""
