"""What the theory and the simulator return."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._checks import read_only

FIELDS = ("train_error", "test_error", "misclassification", "dof")


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """The errors of a ridge probe.

    Each field is a read-only array shaped like the request, a float if the request was
    scalar, or None if it was not asked for.

    Attributes
    ----------
    train_error
        The interpolation error: the mean squared error on the tokens that were fitted.
    test_error
        The mean squared error on a fresh token.
    misclassification
        The chance that the output on a fresh token has the wrong sign. A tie counts one half.
    dof
        The probe's degrees of freedom per token, between 0 and ``min(1, p / n)``.
    """

    train_error: Any
    test_error: Any
    misclassification: Any
    dof: Any

    def __post_init__(self) -> None:
        for name in FIELDS:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, read_only(np.array(value, dtype=float))[()])


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulationResult(Result):
    """A `Result` whose fields are means over trials.

    Attributes
    ----------
    stderr : Result
        The standard error of each mean. Its fields are None after a single trial.
    samples : Result
        The value in every trial, with the trial axis first.
    """

    stderr: Result
    samples: Result
