"""Fitting the limit surface's parameters to earlier pushes, robustly and with a prior."""

from dataclasses import dataclass

import numpy as np

from push_core import Footprint
from push_core.pose import Array, into_frame
from push_dynamics.analytic import limit_surface
from push_dynamics.interface import History

FITTED = limit_surface.OFFSET
"""How many leading parameters are fitted. The contact offset is measured instead."""

_LOWEST = np.array([-1.5, -1.5, -1.6, -3.0, -0.4, -0.4])
_HIGHEST = np.array([1.5, 1.5, 1.2, 0.7, 0.4, 0.4])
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

    Tuning also leaves the contact offset that it measured, and a `count` of the pushes that it is worth.
    """

    mean: Array
    std: Array
    offset_m: float = 0.0
    count: int = 0


@dataclass(frozen=True)
class Belief:
    """What B histories say about one object. Lengths are in radii of gyration.

    `parameters` is (B, 7) and `covariance` (B, 6, 6). `count`, `noise` (of the recorded poses) and `misfit`
    (the mean normalised residual) are (B,).
    """

    parameters: Array
    covariance: Array
    count: Array
    noise: Array
    misfit: Array


def identify(
    footprint: Footprint, pusher_radius_m: float, history: History, uses: Array, prior: Prior
) -> Belief:
    """Find the parameters p by Gauss-Newton, under a Student-t likelihood that discounts a disturbed push.

    It minimises  sum_i (n + 3) / 2 * log(1 + |r_i(p)|^2 / n) + |(p - mean) / std|^2 / 2,  where r_i is the
    error of push i in units of its expected size, and n the degrees of freedom.

    `uses` is (B, N): which pushes each of B fits may see.
    """
    fits = len(uses)
    offset, noise = _contact_errors(footprint, pusher_radius_m + prior.offset_m, history, uses)
    offset += prior.offset_m / footprint.gyration_radius_m
    parameters = np.column_stack([np.tile(prior.mean, (fits, 1)), offset])
    fit, row = np.nonzero(uses)
    members = (fit == np.arange(fits)[:, None]).astype(float)
    observed = limit_surface.to_centroid(footprint, history.motions)[row]
    pushes = np.repeat(history.pushes[row], len(_PROBES), axis=0)
    precision = np.tile(np.diag(prior.std**-2.0), (fits, 1, 1))
    information, distances = precision, np.zeros(0)
    for widening in _ANNEALING if len(row) else ():
        slides = limit_surface.slide(footprint, pusher_radius_m, parameters[fit, None] + _PROBES, pushes)
        motions = slides.motions.reshape(len(row), len(_PROBES), 3)
        spread = np.hypot(1.5 * noise[fit], _RELATIVE_ERROR * slides.travel[:: len(_PROBES)])[:, None]
        residuals = (observed - motions[:, 0]) / spread
        slopes = (motions[:, 1:] - motions[:, :1]) / (_PROBES[1:].sum(axis=1)[:, None] * spread[:, None])
        distances = np.linalg.norm(residuals, axis=1)
        weights = members * (_DEGREES_OF_FREEDOM + 3) / (_DEGREES_OF_FREEDOM + (distances / widening) ** 2)
        information = precision + np.tensordot(weights, slopes @ slopes.transpose(0, 2, 1), 1)
        pull = (
            weights @ (slopes @ residuals[..., None])[..., 0]
            + (prior.mean - parameters[:, :FITTED]) / prior.std**2
        )
        step = np.linalg.solve(information, pull[..., None])[..., 0]
        step /= np.maximum(np.abs(step / prior.std).max(axis=1, keepdims=True) / 1.5, 1.0)
        parameters[:, :FITTED] = np.clip(parameters[:, :FITTED] + step, _LOWEST, _HIGHEST)
    count = uses.sum(axis=1)
    misfit = members @ np.minimum(distances, 6.0) / np.maximum(count, 1)
    return Belief(parameters, np.linalg.inv(information), count + prior.count, noise, misfit)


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
