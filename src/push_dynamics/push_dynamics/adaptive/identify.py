"""Fitting the limit surface's parameters to earlier pushes, robustly and with a prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from push_core import Footprint
from push_core.pose import Array, into_frame
from push_dynamics.analytic import limit_surface
from push_dynamics.analytic.limit_surface import CENTRE, LOG_FRICTION, LOG_RADIUS, STRETCH
from push_dynamics.interface import History

FITTED = limit_surface.OFFSET
"""How many leading parameters are fitted. The contact offset is measured instead."""

_LONGEST_STEP = 2.0  # In standard deviations of the prior.
_LOPSIDED_CENTRE = 0.6  # The spread of a lopsided object's centre of friction, as a share of its area's.
_LOPSIDED_WIDENING = 1.4  # Of the other parameters.
_PROBES = np.vstack(
    [np.zeros(limit_surface.PARAMETERS), np.diag([0.02, 0.02, 0.03, 0.15, 0.03, 0.03, 0.0])[:FITTED]]
)
# The first steps tolerate larger errors, so that an unusual object does not pass for an outlier.
_ANNEALING = (5.0, 2.5, 1.5, 1.0, 1.0)
_DEGREES_OF_FREEDOM = 4.0
_RELATIVE_ERROR = 0.03
_LEAST_NOISE_M = 0.0002
_TOUCHING_M = 0.003


@dataclass(frozen=True)
class Prior:
    """What is believed before any push: the `mean` and `std`, each (6,), of the fitted parameters.

    A share `lopsided` of all objects is believed to have its centre of friction anywhere in the outline.
    Tuning also leaves the contact offset that it measured, and a `count` of the pushes that it is worth.
    """

    mean: Array
    std: Array
    lopsided: float = 0.0
    offset_m: float = 0.0
    count: int = 0

    def hypotheses(self, footprint: Footprint) -> tuple[Array, Array]:
        """The shares (C,) and precisions (C, 6, 6) of the usual object and, if any, of the lopsided one."""
        usual = np.diag(self.std**2)
        if not self.lopsided:
            return np.ones(1), np.linalg.inv(usual[None])
        wide = _LOPSIDED_WIDENING**2 * usual
        wide[CENTRE, CENTRE] = (
            _LOPSIDED_CENTRE**2 * footprint.second_moment_m2 / footprint.gyration_radius_m**2
        )
        wide[CENTRE, CENTRE] += usual[CENTRE, CENTRE]
        return np.array([1 - self.lopsided, self.lopsided]), np.linalg.inv([usual, wide])


@dataclass(frozen=True)
class Belief:
    """What B histories say about one object. Lengths are in radii of gyration.

    `parameters` (B, 7) and `covariance` (B, 6, 6) are those of the likelier hypothesis. `count`, `noise` (of
    the recorded poses) and `misfit` (the mean normalised residual) are (B,). `lopsided` (B,) is the chance of
    the widest hypothesis, and `doubt` (B, 2, 2) the second moment of its centre of friction about the one
    in `parameters`.
    """

    parameters: Array
    covariance: Array
    count: Array
    noise: Array
    misfit: Array
    lopsided: Array
    doubt: Array


def identify(
    footprint: Footprint, pusher_radius_m: float, history: History, uses: Array, prior: Prior
) -> Belief:
    """Find the parameters p by Gauss-Newton, under a Student-t likelihood that discounts a disturbed push.

    Under each of the prior's hypotheses, with precision L, it minimises

        E(p) = sum_i (n + 3) / 2 * log(1 + |r_i(p)|^2 / n) + (p - mean)' L (p - mean) / 2,

    where r_i is the error of push i in units of its expected size, and n the degrees of freedom. The chance
    of a hypothesis goes with share * exp(-E) * sqrt(det L / det H), where H is the Hessian of E.

    `uses` is (B, N): which pushes each of B fits may see.
    """
    offset, noise = _contact_errors(footprint, pusher_radius_m + prior.offset_m, history, uses)
    offset += prior.offset_m / footprint.gyration_radius_m
    shares, precisions = prior.hypotheses(footprint)
    # Fit j is that of history `of_history[j]` under hypothesis `of_hypothesis[j]`.
    of_hypothesis, of_history = np.indices((len(shares), len(uses))).reshape(2, -1)
    parameters = np.column_stack([np.tile(prior.mean, (len(of_history), 1)), offset[of_history]])
    fit, row = np.nonzero(uses[of_history])
    members = (fit == np.arange(len(of_history))[:, None]).astype(float)
    observed = limit_surface.to_centroid(footprint, history.motions)[row]
    pushes = np.repeat(history.pushes[row], len(_PROBES), axis=0)
    precision, sensing = precisions[of_hypothesis], 1.5 * noise[of_history[fit]]
    hessian, distances, deviation = precision, np.zeros(0), np.zeros((len(parameters), FITTED))
    for widening in _ANNEALING if len(row) else ():
        slides = limit_surface.slide(footprint, pusher_radius_m, parameters[fit, None] + _PROBES, pushes)
        motions = slides.motions.reshape(len(row), len(_PROBES), 3)
        spread = np.hypot(sensing, _RELATIVE_ERROR * slides.travel[:: len(_PROBES)])[:, None]
        residuals = (observed - motions[:, 0]) / spread
        slopes = (motions[:, 1:] - motions[:, :1]) / (_PROBES[1:].sum(axis=1)[:, None] * spread[:, None])
        distances, deviation = np.linalg.norm(residuals, axis=1), parameters[:, :FITTED] - prior.mean
        weights = members * (_DEGREES_OF_FREEDOM + 3) / (_DEGREES_OF_FREEDOM + (distances / widening) ** 2)
        hessian = precision + np.tensordot(weights, slopes @ slopes.transpose(0, 2, 1), 1)
        pull = weights @ (slopes @ residuals[..., None]).squeeze(-1) - np.einsum(
            "jab,jb->ja", precision, deviation
        )
        step = np.linalg.solve(hessian, pull[..., None])[..., 0]
        step /= np.maximum(np.sqrt(_squared_norms(step, precision)) / _LONGEST_STEP, 1.0)[:, None]
        parameters[:, :FITTED] += step
        _keep_physical(parameters)

    energy = (_DEGREES_OF_FREEDOM + 3) / 2 * members @ np.log1p(distances**2 / _DEGREES_OF_FREEDOM)
    energy += _squared_norms(deviation, precision) / 2
    narrowing = np.linalg.slogdet(hessian)[1] - np.linalg.slogdet(precision)[1]
    chances = softmax(
        (np.log(shares[of_hypothesis]) - energy - narrowing / 2).reshape(len(shares), -1), axis=0
    )
    likeliest = chances.argmax(axis=0) * len(uses) + np.arange(len(uses))
    widest, covariance, count = of_hypothesis == len(shares) - 1, np.linalg.inv(hessian), uses.sum(axis=1)
    apart = parameters[widest, CENTRE] - parameters[likeliest, CENTRE]
    return Belief(
        parameters=parameters[likeliest],
        covariance=covariance[likeliest],
        count=count + prior.count,
        noise=noise,
        misfit=members[likeliest] @ np.minimum(distances, 6.0) / np.maximum(count, 1),
        lopsided=chances[1:].sum(axis=0),
        doubt=covariance[widest, CENTRE, CENTRE] + apart[:, :, None] * apart[:, None],
    )


def _squared_norms(vectors: Array, metrics: Array) -> Array:
    return np.einsum("ja,jab,jb->j", vectors, metrics, vectors)


def _keep_physical(parameters: Array) -> None:
    """Clip in place. Pairs are clipped by their length, which does not depend on the object's frame."""
    for pair, longest in ((CENTRE, 1.7), (STRETCH, 0.5)):
        parameters[:, pair] /= np.maximum(np.hypot(*parameters[:, pair].T) / longest, 1.0)[:, None]
    logs = slice(LOG_RADIUS, LOG_FRICTION + 1)
    parameters[:, logs] = parameters[:, logs].clip((-1.6, -3.0), (1.2, 0.7))


def _contact_errors(
    footprint: Footprint, pusher_radius_m: float, history: History, uses: Array
) -> tuple[Array, Array]:
    """The bias and the scatter, each (B,), of the gap between tip and object where pushes ended in contact.

    That gap should be zero whatever the friction, so it measures errors of size and of sensing alone.
    """
    gaps_m = footprint.distances(into_frame(history.motions, history.pushes[:, 2:])) - pusher_radius_m
    touching = uses & (np.abs(gaps_m) < _TOUCHING_M)
    count = touching.sum(axis=1)
    ordered = np.sort(np.where(np.pad(touching, ((0, 0), (0, 1))), np.append(gaps_m, 0.0), np.inf), axis=1)
    # The lower median, since a tip that slid off a corner leaves a gap on one side only.
    middle_m = np.where(count > 0, ordered[np.arange(len(uses)), (count - 1) // 2], 0.0)
    bias_m = middle_m * count / (count + 2)
    scatter_m = (touching * np.abs(gaps_m - bias_m[:, None])).sum(axis=1) / (count + 0.5)
    return bias_m / footprint.gyration_radius_m, (scatter_m + _LEAST_NOISE_M) / footprint.gyration_radius_m
