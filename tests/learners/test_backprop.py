import numpy as np
import pytest

from automl_ens.learners.backprop import Gradients, arrays_of, first_network
from automl_ens.learners.lesson import Examples, Lesson
from automl_ens.problem.losses import Loss


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_gradients_match_finite_differences_of_predict(n_classes):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(20, 3)).astype(np.float32), random.uniform(0.5, 1.5, 20)
    y = np.arange(20) % n_classes if n_classes else random.normal(size=20)
    loss, params = (
        Loss("log" if n_classes else "squared"),
        {"width": 5, "depth": 2, "dropout": 0, "frequency": 1},
    )
    lesson = Lesson(Examples(X, y, weights), None, np.zeros(3), n_classes, loss, params)
    network = first_network(lesson, random)
    network.weights[-1][:] = random.normal(size=network.weights[-1].shape)
    gradients = Gradients(lesson, 20, random)(network, X, y, weights)

    def mean_loss():
        return np.mean(loss.per_row(y, network.predict(X)) * weights) / (1 if n_classes else 2)

    for array, gradient in zip(arrays_of(network), gradients, strict=True):
        nudge = 1e-3 * random.normal(size=array.shape)
        array += nudge
        above = mean_loss()
        array -= 2 * nudge
        below = mean_loss()
        array += nudge
        assert np.vdot(gradient.ravel(), nudge) == pytest.approx((above - below) / 2, rel=0.02, abs=1e-6)
