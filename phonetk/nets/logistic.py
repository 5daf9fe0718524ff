"""Logistic regression, for turning evidence into a calibrated probability."""

import numpy as np

from phonetk.nets.network import Layer, Network, sigmoid


def fit_logistic(features: np.ndarray, outcomes: np.ndarray, ridge: float = 1.0) -> Network:
    """Newton's method. The result's one output is a logit."""
    design = np.column_stack([features, np.ones(len(features))])
    penalty = np.append(np.full(features.shape[1], ridge), 0.1)
    weights = np.zeros(design.shape[1])
    for _ in range(50):
        probability = sigmoid(design @ weights)
        gradient = design.T @ (probability - outcomes) + penalty * weights
        curvature = (design.T * (probability * (1 - probability))) @ design + np.diag(penalty)
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-7:
            break
    return Network([Layer([0], weights[:-1, None].astype(np.float32), weights[-1:].astype(np.float32))])


def shifted_to_fit(network: Network, features: np.ndarray, outcomes: np.ndarray, ridge: float = 3.0) -> Network:
    """A logistic regression with its logit moved to suit new cases, which may be too few to fit it anew."""
    logits, shift = network(features.astype(np.float32))[:, 0].astype(np.float64), 0.0
    for _ in range(20):
        probability = sigmoid(logits + shift)
        gradient = (probability - outcomes).sum() + ridge * shift
        shift -= np.clip(gradient / ((probability * (1 - probability)).sum() + ridge), -1, 1)
    (layer,) = network.layers
    return Network([Layer(layer.offsets, layer.weights, layer.bias + np.float32(shift))])
