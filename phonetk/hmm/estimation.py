"""The M-step: new mixtures and transitions from statistics, with floors, pruning and splitting."""

from dataclasses import dataclass

import numpy as np

from phonetk.hmm.accumulation import accumulate
from phonetk.hmm.mixtures import Mixtures
from phonetk.settings import MixtureSettings

MIN_STATE_FRAMES = 8
_MIN_GAUSSIAN_FRAMES = 3
_SPLIT_DEVIATIONS = 0.2
_TRUSTED_SPREAD_FRAMES = 2000  # in a state with fewer, variances are too noisy to say what to split


@dataclass(frozen=True)
class Statistics:
    """Additive over utterances. `visits` counts the entries into each state."""

    moments: np.ndarray
    visits: np.ndarray
    log_likelihood: float

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.moments + other.moments,
            self.visits + other.visits,
            self.log_likelihood + other.log_likelihood,
        )

    @staticmethod
    def collect(mixtures: Mixtures, features: np.ndarray, states: np.ndarray) -> "Statistics":
        """From features (frames, dimensions) and each frame's state."""
        moments, likelihood = accumulate(mixtures, features, states)
        entered = states[np.diff(states, prepend=-1) != 0]
        return Statistics(moments, np.bincount(entered, minlength=mixtures.state_count), likelihood)


def _mean_and_variance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, square = np.split(moments[..., :-1] / np.maximum(moments[..., -1:], 1e-10), 2, axis=-1)
    return mean, np.maximum(square - mean**2, 0)


def flat_mixtures(states: int, dimensions: int) -> Mixtures:
    """One standard Gaussian for each state."""
    shape = states, dimensions
    weights = np.ones(states, np.float32)
    return Mixtures(np.arange(states + 1), weights, np.zeros(shape, np.float32), np.ones(shape, np.float32))


def _split(
    weights: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    target: int,
    by_spread: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Splits the heaviest Gaussians; with `by_spread`, broad ones count as heavier."""
    while len(weights) < target:
        urgency = weights * np.exp(2 * np.log(variances).mean(axis=1)) if by_spread else weights
        heaviest = np.argsort(-urgency, kind="stable")[: target - len(weights)]
        nudge = _SPLIT_DEVIATIONS * np.sqrt(variances[heaviest]) * rng.standard_normal(means[heaviest].shape)
        weights[heaviest] /= 2
        weights = np.concatenate([weights, weights[heaviest]])
        means = np.concatenate([means, means[heaviest] + nudge])
        means[heaviest] -= nudge
        variances = np.concatenate([variances, variances[heaviest]])
    return weights, means, variances


def update_mixtures(
    old: Mixtures,
    stats: Statistics,
    settings: MixtureSettings,
    growth: float | None,
    rng: np.random.Generator,
) -> Mixtures:
    """`growth` in [0, 1] takes each state that far, geometrically, from one Gaussian to as many as its
    data supports; None keeps the sizes. A state with too few frames keeps its mixture, or at a
    flat start takes the distribution of all frames.
    """
    overall_mean, overall_variance = _mean_and_variance(stats.moments.sum(axis=0))
    floor = np.maximum(settings.variance_floor * overall_variance, 1e-6)
    by_state = np.add.reduceat(stats.moments, old.offsets[:-1])
    owner = np.repeat(np.arange(old.state_count), np.diff(old.offsets))

    def smoothed(variance: np.ndarray, frames: np.ndarray, prior: np.ndarray) -> np.ndarray:
        # In the log domain, so that a truly narrow Gaussian in a broad state, as in silence, stays narrow.
        data_share = frames / (frames + settings.variance_prior_frames + 1e-10)
        return np.maximum(variance, floor) ** data_share * np.maximum(prior, floor) ** (1 - data_share)

    state_variances = smoothed(_mean_and_variance(by_state)[1], by_state[:, -1:], overall_variance)
    means, variances = _mean_and_variance(stats.moments)
    variances = smoothed(variances, stats.moments[:, -1:], state_variances[owner])
    flat = not old.means.any()
    states = []
    for state, frames in enumerate(by_state[:, -1]):
        if frames < MIN_STATE_FRAMES:
            unseen = np.ones(1), overall_mean[None], np.maximum(overall_variance, floor)[None]
            states.append(unseen if flat else old.of_state(state))
            continue
        counts = stats.moments[old.offsets[state] : old.offsets[state + 1], -1]
        supported = np.clip(frames // settings.frames_per_gaussian, 1, settings.max_gaussians)
        target = len(counts) if growth is None else round(supported**growth)
        kept = np.argsort(-counts, kind="stable")[: max(1, min(target, (counts >= _MIN_GAUSSIAN_FRAMES).sum()))]
        gaussians = old.offsets[state] + kept
        mixture = counts[kept] / counts[kept].sum(), means[gaussians], variances[gaussians]
        states.append(mixture if growth is None else _split(*mixture, target, frames >= _TRUSTED_SPREAD_FRAMES, rng))
    return Mixtures.from_states(states)


def stay_probabilities(frames: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """Each state's self-loop probability, smoothed towards a stay of three frames."""
    return np.clip((frames - visits + 2) / (frames + 3), 0.02, 0.98)
