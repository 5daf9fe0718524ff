import numpy as np
import pytest

from phonetk.nets.logistic import fit_logistic
from phonetk.nets.network import sigmoid
from phonetk.nets.training import Shape, Trainable, train_network
from phonetk.settings import NetSettings


def test_logistic_regression_recovers_its_weights():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20000, 2))
    (layer,) = fit_logistic(x, rng.random(20000) < sigmoid(x @ [2, -1] + 0.5)).layers
    np.testing.assert_allclose([*layer.weights[:, 0], *layer.bias], [2, -1, 0.5], atol=0.1)


@pytest.mark.parametrize("bands", [0, 20])
def test_an_exported_network_computes_what_torch_did_across_blocks(bands):
    import torch

    torch.manual_seed(0)
    net = Trainable(23, [[-1, 0, 1], [-2, 0, 2]], 2, 8, 0, bands)
    net(torch.randn(4, 20, 23) * 3 + 1)
    x = np.random.default_rng(0).normal(size=(2500, 23)).astype(np.float32)
    mean, deviation = x[0], 1 + x[1] ** 2
    reach = 3 + 2 * bool(bands)
    expected = net.eval()(torch.from_numpy((np.pad(x, ((reach, reach), (0, 0)), "edge") - mean) / deviation)[None])
    np.testing.assert_allclose(net.export(mean, deviation)(x), expected[0].detach(), atol=1e-4)


@pytest.mark.parametrize("bands", [0, 20])
def test_training_can_start_from_given_weights(bands):
    def draw(rng):
        x = rng.normal(size=(32, 7 + 4 * bool(bands), 23)).astype(np.float32)
        return x, x[:, 1:-1, -1:][:, 2 * bool(bands) :][:, :5] + 1

    def trained(start, rate, steps):
        settings = NetSettings(16, 0, rate, 1, steps)
        return train_network(draw, lambda a, b: ((a - b) ** 2).mean(), start, steps, settings, 0)

    x = np.random.default_rng(1).normal(size=(300, 23)).astype(np.float32)
    first = trained(Shape([[-1, 0, 1], [0]], 1, bands), 0.01, 60)
    np.testing.assert_allclose(trained(first, 1e-9, 60)(x), first(x), atol=1e-4)
    errors = [np.abs(network(x)[:, 0] - x[:, -1] - 1).mean() for network in (first, trained(first, 0.005, 200))]
    assert errors[1] < errors[0] / 2
