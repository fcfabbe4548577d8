"""The pose and the size that one frame's measurements imply, with the sensor's biases integrated out.

Each measurement d_i is how far the top's edge, or the wall below it, lies outside the rim point p_i with the
normal n_i. The unknowns θ are a shift t, a turn φ about the centroid c, errors s of the object's length and
width, and its bulge and the sensor's biases b:

    d_i ≈ J_i θ = n_i · t + ((p_i - c) x n_i) φ + S_i s + B_i b,
    θ_k = C_k (Jᵀ W d + P_k μ_k),      C_k = (Jᵀ W J + P_k)⁻¹.

W holds Tukey's weights over the variances, divided by the residuals' correlation length along the rim. The
prior has the mean μ_k and the precision P_k if the object is (k = 0) a crisp prism as the scene says,
(1) soft and a few millimetres off, or (2) of any size. The result is the mixture of these three, weighted by

    w_k ∝ prior_k sqrt(|P_k| |C_k|) exp((θ_kᵀ C_k⁻¹ θ_k - μ_kᵀ P_k μ_k) / 2).
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from push_core.pose import Array
from push_perception.tracking.height_map import HeightMap, robust_deviation

POSE, SIZE, BULGE = slice(0, 3), slice(3, 5), 5
SILHOUETTE, GRAZING_EDGE, ACROSS, DOWN, SHOULDER, WALL, GRAZING_WALL = range(6, 13)
"""The biases, in pixels: the growth of silhouettes and of edges over grazing walls; the shift of all edges
across and down the image; and the offsets of edges over visible walls, of walls, and of grazing walls."""
UNKNOWNS = 13
MIN_MEASUREMENTS = 16

_HYPOTHESES = np.array([0.5, 0.485, 0.015])
_PRIORS = np.array(
    [
        [0.05, 0.05, 1.0, 0.0001, 0.0001, 0.0001, 0.15, 0.4, 0.10, 0.10, 0.05, 0.02, 0.04],
        [0.05, 0.05, 1.0, 0.0024, 0.0024, 0.0016, 0.40, 0.5, 0.15, 0.15, 0.40, 0.20, 0.04],
        [0.05, 0.05, 1.0, 0.0060, 0.0060, 0.0016, 0.40, 0.5, 0.15, 0.15, 0.40, 0.20, 0.04],
    ]
)
"""Standard deviations of the unknowns under each hypothesis, for a sensor whose edges are crisp."""
_LOOSE = np.array([0.05, 0.05, 1.0, 0.002, 0.002, 0.0005, 0.6, 0.6, 0.2, 0.2, 0.6, 0.1, 0.1])
"""Those with which outliers are found, before the sensor's quality is known."""
_IF_WANDERING = np.array([0, 0, 0, 0, 0, 0, 0.7, 0.4, 0.45, 0.45, 0.4, 0.15, 0.2])
_IF_FILLED = np.array([0, 0, 0, 0, 0, 0, 0.3, 0.4, 0.3, 0.3, 0.2, 0.1, 0.8])
_IF_ROUNDED = np.array([0, 0, 0, 0, 0, 0, 0.4, 0.4, 0, 0, 1.5, 0, 0])
"""What each pixel of a flaw that the frame shows adds to the priors, in quadrature."""
_EROSIONS_PX, _FILLED_EROSION_PX = np.array([0.1, 0.55, 0.55]), 0.35
"""How much of its silhouette an object is expected to lose under each hypothesis, and to filled holes."""
_UNMODELLED_IF_SIMPLE = np.array([[0.00015, 0.00045, 0.38, 0.06], [0.00008, 0.0002, 0.38, 0.02]])
_UNMODELLED_IF_POLYGON = np.array([[0.00036, 0.00064, 0.38, 0.3], [0.00022, 0.00034, 0.38, 0.12]])
"""Errors that no unknown describes, in metres, as a shift and as a turn of the farthest point: for any
object, for an imperfect one, for each metre by which edges wander, and for each metre of error in the size.
Length and width say all about the size of a box or a disc, but not about that of a large polygon."""
_TUKEY_WIDTH = 4.5
_BLOCK = 8
"""Neighbouring rim points, whose errors may be alike."""
_MIN_SCALES = (0.35, 0.0004)
"""The least scatter of edges, in pixels, and of one pixel of wall, in metres."""
_MIN_LENGTHS = (1.5, 1.5)
"""The least correlation length of each group: neighbouring scans share pixels."""
_WANDER_INFLATIONS = np.array([4.0, 6.0])
"""A sensor whose edges wander also errs over longer stretches than the residuals of one fit can show."""
_WANDER_BY_GRAIN_PX = ((0.5, 1.0), (0.0, 0.45))
"""A grainy table shows that edges wander, even if the rim is too short to show it."""
_NOISY_EDGES_PX = 0.55
_PIXELS_PER_GRAIN = 30
_CHANCE_WANDER_PX = 0.3


@dataclass(frozen=True)
class Measurements:
    """One row each: the rim point, its group (0 edge, 1 wall), offset, unit of scatter and Jacobian."""

    points: Array
    groups: Array
    offsets_m: Array
    units: Array
    jacobian: Array


@dataclass(frozen=True)
class Top:
    """The top's outer radius, and how far its middle is seen to swell.

    A box, a disc or a small polygon `is_simple`. `pixel_m` is the size of a pixel on the top.
    """

    radius_m: float
    bulge_m: float
    bulge_variance: float
    is_simple: bool
    pixel_m: float


@dataclass(frozen=True)
class SizeError:
    """By how much the object is longer and wider than the scene says, and the precision of each, in 1/m²."""

    mean_m: Array
    precision: Array

    @property
    def deviations_m(self) -> Array:
        return self.precision**-0.5


@dataclass(frozen=True)
class Posterior:
    """The unknowns, and the (3, 3) covariance of the pose. The sensor's edges wander by `ragged_px`.

    `seen_size` is from this frame alone. `size` adds what earlier frames showed better.
    """

    unknowns: Array
    covariance: Array
    seen_size: SizeError
    size: SizeError
    ragged_px: float


def solve_robustly(measured: Measurements, unknowns: Array, slack_m: float) -> tuple[Array, Array]:
    """Reweighted least squares from a start that may be `slack_m` off. Gives the unknowns and the weights."""
    jacobian, prior = measured.jacobian, np.diag(_LOOSE**-2)
    for _ in range(3):
        residuals_m: Array = measured.offsets_m - jacobian @ unknowns
        weights = _tukey_weights(residuals_m, measured.units, measured.groups, slack_m)
        weighted = jacobian.T * weights
        unknowns = np.linalg.solve(weighted @ jacobian + prior, weighted @ measured.offsets_m)
        slack_m /= 2
    return unknowns, weights


@njit(cache=True)
def _tukey_weights(residuals_m: Array, units: Array, groups: Array, slack_m: float) -> Array:
    """Tukey's weights over the variances, which each group's own scatter gives."""
    weights = np.empty(len(residuals_m))
    for group, least in enumerate(_MIN_SCALES):
        members = np.flatnonzero(groups == group)
        if len(members):
            least *= 1 + MIN_MEASUREMENTS / len(members)  # A handful can agree by chance.
            scale = max(robust_deviation(residuals_m[members] / units[members]), least)
            for i in members:
                deviation_m = units[i] * scale
                kept = max(1 - (residuals_m[i] / (_TUKEY_WIDTH * deviation_m + slack_m)) ** 2, 0.0)
                weights[i] = (kept / deviation_m) ** 2
    return weights


def posterior(
    measured: Measurements,
    unknowns: Array,
    weights: Array,
    top: Top,
    frame: HeightMap,
    known: SizeError | None,
) -> Posterior:
    """The mixture, from the result of `solve_robustly` and the size that is `known` so far."""
    residuals_m: Array = measured.offsets_m - measured.jacobian @ unknowns
    scatter_px, wander_px, ragged_px = _edge_noise_px(measured, residuals_m, weights)
    wander_px = max(wander_px, float(np.interp(frame.grain_m / top.pixel_m, *_WANDER_BY_GRAIN_PX)))
    weights = _decorrelated(measured, residuals_m, weights) / (
        1 + _WANDER_INFLATIONS[measured.groups] * wander_px**2
    )
    # A real sensor has holes at edges. If noisy edges have none, the driver has filled them, to one side.
    filled = frame.gapless and scatter_px > _NOISY_EDGES_PX
    rounded_px = max(-unknowns[SHOULDER] - 0.5, 0)
    flaws = (_IF_WANDERING * wander_px, _IF_FILLED * filled, _IF_ROUNDED * rounded_px)
    precisions = 1 / (_PRIORS**2 + np.square(flaws).sum(axis=0))
    weighted = measured.jacobian.T * weights
    information: Array = weighted @ measured.jacobian + precisions[:, None] * np.eye(UNKNOWNS)
    pull: Array = np.tile(weighted @ measured.offsets_m, (len(_PRIORS), 1))
    erosions_px = _EROSIONS_PX + _FILLED_EROSION_PX * filled
    pull[:, SILHOUETTE] -= precisions[:, SILHOUETTE] * erosions_px
    bulge_precision = 1 / (top.bulge_variance * (1 + _PIXELS_PER_GRAIN * wander_px**2))
    information[:, BULGE, BULGE] += bulge_precision
    pull[:, BULGE] += bulge_precision * top.bulge_m

    seen_size = size = _size(information[-1], pull[-1])
    if known is not None:
        # Errors repeat from frame to frame, so only the excess of the best view so far is added.
        excess = np.maximum(known.precision - seen_size.precision, 0)
        information[:, SIZE, SIZE] += np.diag(excess)
        pull[:, SIZE] += excess * known.mean_m
        size = SizeError(_size(information[-1], pull[-1]).mean_m, seen_size.precision + excess)

    covariances = np.linalg.inv(information)
    means = np.einsum("kij,kj->ki", covariances, pull)
    logs = np.log(precisions).sum(axis=1) - np.linalg.slogdet(information)[1]
    logs += (means * pull).sum(axis=1) - precisions[:, SILHOUETTE] * erosions_px**2
    shares = _HYPOTHESES * np.exp((logs - logs.max()) / 2)
    shares /= shares.sum()
    mean = shares @ means
    spreads = (means - mean)[:, POSE]
    covariance = np.tensordot(shares, covariances[:, POSE, POSE], 1) + (spreads.T * shares) @ spreads
    resized_m2 = np.maximum(mean[SIZE] ** 2 - 1 / size.precision, 0).sum()  # Beyond chance.
    unmodelled = _UNMODELLED_IF_SIMPLE if top.is_simple else _UNMODELLED_IF_POLYGON
    shift, turn = unmodelled**2 @ (1, 1 - shares[0], (wander_px * top.pixel_m) ** 2, resized_m2)
    covariance += np.diag([shift, shift, turn / top.radius_m**2])
    return Posterior(mean, covariance, seen_size, size, ragged_px)


def _size(information: Array, pull: Array) -> SizeError:
    """The size under the last hypothesis. Its precision leaves out all but a trace of the prior's."""
    covariance = np.linalg.inv(information)[SIZE]
    return SizeError(covariance @ pull, 1 / covariance[:, SIZE].diagonal() - _PRIORS[-1, SIZE] ** -2 * 0.999)


def _decorrelated(measured: Measurements, residuals_m: Array, weights: Array) -> Array:
    """The weights over the correlation length of each group's residuals along the rim."""
    scaled, weights = residuals_m * np.sqrt(weights), weights.copy()
    for group, least in enumerate(_MIN_LENGTHS):
        member = (measured.groups == group) & (weights > 0)
        sums = np.bincount(measured.points[member] // _BLOCK, scaled[member])
        length = min(max(float(sums @ sums) / max(member.sum() - 3 * _BLOCK, _BLOCK), least), _BLOCK)
        weights[member] /= length * (1 + 2 * (length - 1) / _BLOCK)  # Long runs go on into the next block.
    return weights


def _edge_noise_px(measured: Measurements, residuals_m: Array, weights: Array) -> tuple[float, float, float]:
    """The edges' scatter, the part of it that neighbours share, and the part of that which is ragged.

    A ragged error changes from one block to the next, as a sensor's does and a wrong outline's does not.
    """
    member = (measured.groups == 0) & (weights > 0)
    blocks, pixels = measured.points[member] // _BLOCK, residuals_m[member] / measured.units[member]
    if len(blocks) < MIN_MEASUREMENTS:
        return 0.0, 0.0, 0.0
    variance, sums = (
        pixels @ pixels / len(pixels),
        np.bincount(blocks, (residuals_m * np.sqrt(weights))[member]),
    )
    share = min((float(sums @ sums) / (len(blocks) - _BLOCK) - 1) / (_BLOCK - 1), 1)
    chance = 0.05 + 0.4 * math.sqrt(2 * _BLOCK / len(blocks))
    shared = max(variance * share - _CHANCE_WANDER_PX**2, 0) * min(max(10 * (share - chance), 0), 1)
    counts = np.bincount(blocks)
    if not shared or counts.max() <= _BLOCK / 2:
        return math.sqrt(variance), math.sqrt(shared), 0.0
    means = (np.bincount(blocks, pixels) / np.maximum(counts, 1))[counts > _BLOCK / 2]
    ragged = robust_deviation(np.diff(means, append=0.0)) ** 2 / 2 - variance * (1 - share) / _BLOCK
    return (
        math.sqrt(variance),
        math.sqrt(shared),
        math.sqrt(min(max(ragged - _CHANCE_WANDER_PX**2, 0), shared)),
    )
