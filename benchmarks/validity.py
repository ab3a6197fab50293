"""Measure where the theory stops matching simulation. The warnings of `predict` sit there."""

import warnings

import numpy as np

import attnlib as al

GAMMA = np.array([0.1, 1.0, 10.0])


def miss(head: al.Attention, n: int, p: int) -> str:
    """Return the largest gap in training error over the ridges, with its standard error."""
    tokens = al.Tokens(n, np.full(p, p**-0.5))
    run = al.simulate(
        head, tokens, GAMMA, trials=32, seed=0, n_test=0, dtype=np.float32, progress=False
    )
    gap = np.abs(run.train_error - al.predict(head, tokens, GAMMA).train_error)
    return f"{gap.max():.3f}±{run.stderr.train_error[gap.argmax()]:.3f}"


def rank_table(p: int = 400, ranks: tuple[int, ...] = (4, 8, 16, 24, 32, 48, 64)) -> None:
    print(f"Miss against the rank of W (equal singular values, tau = 1, p = {p}):", *ranks)
    key, query = np.linalg.qr(np.random.default_rng(0).standard_normal((2, p, max(ranks)))).Q
    for f in ("tanh", "relu"):
        for n in (400, 1600):
            weights = [
                al.Weights(key[:, :k] * np.sqrt(p / k), query[:, :k], identity=0) for k in ranks
            ]
            print(
                f"  {f}, n = {n}:", *(miss(al.Attention(f, W), n, p) for W in weights), flush=True
            )


def softmax_table(taus: tuple[float, ...] = (0.75, 1.0, 1.25, 1.5, 1.75, 2.0)) -> None:
    print("Miss against softmax's tau (W = tau I):", *taus)
    for n, p in ((256, 128), (1024, 512), (2048, 1024), (1024, 256), (512, 1024)):
        heads = [al.Attention("softmax", tau * np.eye(p)) for tau in taus]
        print(f"  n = {n}, p = {p}:", *(miss(head, n, p) for head in heads), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", al.ValidityWarning)
    rank_table()
    softmax_table()
