"""The exceptions and warnings that attnlib defines."""


class ConvergenceError(RuntimeError):
    """The solver could not reach, or could not trust, the solution at some point."""


class ValidityWarning(UserWarning):
    """The request is outside the conditions under which the theory matches simulation."""


class PrecisionWarning(UserWarning):
    """Rounding may have cost the result its leading digits."""
