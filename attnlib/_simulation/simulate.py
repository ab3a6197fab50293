"""Monte Carlo over random tokens."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._checks import Array, available_bytes, require_memory, ridge, whole_number
from .._model.attention import Model, fresh_context, heads_of
from .._model.context import Context
from .._results import Result, SimulationResult
from .draw import Law, draw, generator, law_of, spawn
from .measure import Experiment, Outcome, checked_fields
from .runner import run_trials

_BYTES_PER_TRIAL_RECORD = 4096


def simulate(
    model: Model,
    tokens: Law,
    gamma: ArrayLike,
    *,
    trials: int = 10,
    seed: Any = None,
    n_test: int | None = None,
    dtype: DTypeLike = np.float64,
    executor: Executor | None = None,
    progress: bool | None = None,
    test: Any = "queries",
    intercept: bool = False,
) -> SimulationResult:
    """Draw tokens, apply the true nonlinearity, fit the probe, and average the errors.

    Parameters
    ----------
    model : Attention, Pattern, MultiHead or LinearRegression
    tokens : Tokens, Mixture or Context
    gamma : array_like
        The ridge, positive. One decomposition a trial serves every value.
    trials : int
        The number of independent contexts.
    seed : int, SeedSequence or Generator, optional
        Each trial gets a seed spawned from this one. The tokens depend on nothing else but
        `tokens`, so two models run with one seed see the same contexts.
    n_test : int, optional
        The number of fresh tokens in each trial. By default n; 0 skips the test errors.
    dtype : {np.float64, np.float32}
        The precision of the attention step. The probe is always fitted in float64.
    executor : concurrent.futures.Executor, optional
        Where to run the trials, such as a process pool or Dask's ``client.get_executor()``.
        By default they share this machine's cores. Ctrl-C cancels the trials that have not
        begun, and stops those in this process; one in another process runs to its end.
    progress : bool, optional
        Whether to show a bar. By default, in a terminal or notebook once two seconds have
        passed, unless the environment sets ``TQDM_DISABLE``.
    test : {"queries", "context"} or (model, Context)
        Whether each fresh token is a query against the fitted context, or the `n_test` of them
        are one new sequence, which attends to itself under the same mask. See `measure`.
        A `Context` is tested on itself with fresh noise, or on another under its own heads.
    intercept : bool
        As for `measure`.

    Returns
    -------
    SimulationResult
        Means shaped like `gamma`, with their `stderr` and the `samples`.

    Warns
    -----
    PrecisionWarning
        If `gamma` is too small for `dtype`.
    ValidityWarning
        If a new sequence's length is far from n.

    Raises
    ------
    MemoryError
        At once, if a trial would need more than the free memory.

    Examples
    --------
    >>> head, tokens = al.Attention("tanh"), al.Tokens(400, np.eye(100)[0])
    >>> run = al.simulate(head, tokens, 1.0, trials=8, seed=0)
    >>> run.samples.train_error.shape
    (8,)
    >>> gap = run.train_error - al.predict(head, tokens, 1.0).train_error
    >>> bool(abs(gap) < 4 * run.stderr.train_error)
    True
    """
    law, heads = law_of(tokens), heads_of(model, tokens.p)
    gamma, trials = ridge(gamma), whole_number("trials", trials, 1)
    fresh_model, fresh = model, tokens
    if isinstance(tokens, Context):
        (fresh_model, fresh), test = fresh_context(model, tokens, test), "context"
    n_test = fresh.n if n_test is None else whole_number("n_test", n_test, 0)
    if isinstance(tokens, Context) and n_test not in (0, fresh.n):
        raise ValueError("A Context has its own length; leave n_test out, or pass 0.")
    precision, classes = _precision(dtype), law._classes and law_of(fresh)._classes
    experiment = Experiment(heads, heads_of(fresh_model, fresh.p), gamma, test, intercept, classes)
    needed = experiment.peak_bytes(tokens.n, tokens.p, n_test, law._targets.shape[1], precision)
    experiment.warn_if_lengths_differ(tokens.n, n_test)
    records = trials * (_BYTES_PER_TRIAL_RECORD + 96 * gamma.size)
    require_memory(records, f"Keeping {trials:,} trials", "use fewer trials or values of gamma")

    def trial(seed: np.random.SeedSequence) -> Outcome:
        # Checked here because a cluster's worker has its own memory.
        request = f"A trial with n={tokens.n:,}, p={tokens.p:,} and n_test={n_test:,}"
        require_memory(needed, request, "lower them, or use fewer values of gamma")
        rng, data = generator(seed), []
        for source, count in [(tokens, tokens.n), (fresh, n_test)][: 1 + (n_test > 0)]:
            X, components = draw(source, count, rng, precision)
            data.append((X, law_of(source)._targets[components]))
        return experiment.run(*data)

    most_at_once = available_bytes() // (2 * needed)
    outcomes = run_trials(trial, spawn(seed, trials), executor, most_at_once, progress)
    return _summarise(checked_fields(outcomes, precision), gamma)


def _precision(dtype: DTypeLike) -> np.dtype[Any]:
    with suppress(TypeError):
        if np.dtype(dtype) in (np.float64, np.float32):
            return np.dtype(dtype)
    raise ValueError(f"dtype must be np.float64 or np.float32, not {dtype!r}.")


def _summarise(trials: Sequence[list[Array | None]], gamma: Array) -> SimulationResult:
    count, shape = len(trials), (len(trials), *gamma.shape)
    samples = [None if field[0] is None else np.array(field) for field in zip(*trials, strict=True)]
    means = [None if x is None else x.mean(axis=0) for x in samples]
    errors = [
        None if x is None or count < 2 else x.std(axis=0, ddof=1) / count**0.5 for x in samples
    ]
    stderr, each = Result._of(errors, gamma), Result._of(samples, np.broadcast_to(gamma, shape))
    return SimulationResult._of(means, gamma, stderr=stderr, samples=each)
