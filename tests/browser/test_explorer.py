import numpy as np
import pytest

import attnlib as al
from booktools.explorer.curves import GAMMA

pytestmark = pytest.mark.browser


def drawn(page, field, model):
    """Return a curve's position within its axes, from 0 to 1 along each."""
    line = page.locator(f"#explorer-{field} polyline.{model}")
    size = [float(line.locator("..").get_attribute(side)) for side in ("width", "height")]
    x, y = (
        np.array([point.split(",") for point in line.get_attribute("points").split()], float) / size
    ).T
    return x, 1 - y


def assert_shows(page, *, f, c, snr, theta, by_dof=False):
    f, shared = al.hermite(f), {"c": c, "gamma": GAMMA, "mu": [np.sqrt(snr)]}
    results = {
        "attention": al.limit(a1=f.a1, nu=f.nu, w_key=[theta], w_query=[1], **shared),
        "regression": al.limit(a1=0, nu=0, skip=1, **shared),
    }
    for model, result in results.items():
        x, train = drawn(page, "train", model)
        # The page holds four significant digits.
        assert x == pytest.approx(
            result.dof / min(c, 1) if by_dof else np.linspace(0, 1, 33), abs=1e-3
        )
        assert train == pytest.approx(result.train_error, rel=1e-3)
        assert 0.2 * 25 ** drawn(page, "test", model)[1] == pytest.approx(
            result.test_error, rel=1e-3
        )


def test_the_keyboard_moves_the_curves_to_the_librarys_values(page, site):
    page.goto(f"{site}book/reference/explorer.html")
    state = {"f": "tanh", "c": 0.25, "snr": 0.25, "theta": 2}
    assert_shows(page, **state)
    page.focus("#explorer-f")
    for key, change in [
        ("ArrowDown", {"f": "identity"}),
        ("End", {"c": 4}),
        ("ArrowRight", {"snr": 0.5}),
        ("ArrowLeft", {"theta": 1}),
        ("ArrowDown", {"by_dof": True}),
    ]:
        page.keyboard.press(key)
        state |= change
        assert_shows(page, **state)
        page.keyboard.press("Tab")
    assert page.url.endswith("explorer.html")  # arrow keys must not turn the page
    assert page.text_content("#explorer-c-value") == "4"
