"""The default model: a limit surface fitted to the pushes so far, and a network that corrects it."""

import numpy as np
from threadpoolctl import ThreadpoolController

from push_core.pose import Array, rotate
from push_dynamics.adaptive.corrector import STD_PER_MEAN_ERROR, predict_errors
from push_dynamics.adaptive.features import describe_pushes
from push_dynamics.adaptive.identify import Belief, Prior, identify
from push_dynamics.analytic import limit_surface
from push_dynamics.interface import MAX_HISTORY, History, ModelInfo, Prediction, Query, Ranges
from push_dynamics.storage import Card, Weights

# The misses of the first pushes all fall on lopsided objects, so the spread is calibrated for those.
# Once an object is known not to be lopsided, a share of that spread keeps its misses as rare.
_LOPSIDED_CENTRES, _LOPSIDED_SHARE = (0.2, 0.45), 0.85  # The centres are in radii of gyration.
_UNKNOWN_PUSHES, _KNOWN_PUSHES, _KNOWN_SHARE = 3, 7, 0.6
_SIMILAR_SIZES = np.array([0.4, 1.8])  # Of the smallest and of the largest trained object.
_THREADS = ThreadpoolController()


def _served(card: Card) -> Ranges:
    """The trained ranges, widened for similar objects unless the model was made for a few particular ones."""
    if card.tuned_count or card.ranges.boxes_only:
        return card.ranges
    sizes = {name: _SIMILAR_SIZES * getattr(card.ranges, name) for name in ("length_m", "width_m")}
    return card.ranges.model_copy(
        update={name: tuple(span.round(3).tolist()) for name, span in sizes.items()}
    )


class AdaptiveModel:
    """Quasi-static pushing has no scale, so an object of an untrained size is taken for a similar one."""

    def __init__(self, card: Card, weights: Weights) -> None:
        self._info = card.info(weights).model_copy(update={"ranges": _served(card)})
        self.card = card
        self.weights = weights
        (mean, std), lopsided = weights["prior"], float(weights.get("lopsided", 0.0))
        self.prior = Prior(mean, std, lopsided, card.tuned_offset_m, card.tuned_count)
        self._last_belief: tuple[object, Belief] | None = None

    def describe(self) -> ModelInfo:
        return self._info

    def rollout(self, query: Query) -> Prediction:
        footprint, radius_m, belief = query.footprint, query.pusher_radius_m, self._belief(query)
        everything = query.pushes.reshape(-1, 4)
        real = np.flatnonzero((everything[:, 0] != everything[:, 2]) | (everything[:, 1] != everything[:, 3]))
        pushes = everything[real]
        slides = limit_surface.slide(footprint, radius_m, belief.parameters, pushes, query.along)
        length_m = footprint.sides_m[0]
        zoom = (
            1.0 if self.card.tuned_count else float(np.clip(length_m, *self.card.ranges.length_m)) / length_m
        )
        features, axes = describe_pushes(
            footprint, radius_m, belief, np.zeros(len(real), int), pushes, slides, zoom
        )
        engaged = slides.engaged[:, None].astype(np.float32)
        with _THREADS.limit(limits=1):  # More gain nothing here, and lose much when the other cores are busy.
            errors, mean_errors, tails = predict_errors(np, self.weights, features, engaged)
        correction = np.einsum("mi,mij->mj", errors, axes)
        motions = slides.motions + correction
        paths = slides.along + correction[:, None] * query.shares[:, None]

        typical_variances = (STD_PER_MEAN_ERROR * mean_errors) ** 2
        std_per_tail = STD_PER_MEAN_ERROR
        if "std_per_tail" in self.weights:
            share = np.interp(belief.count[0], (_UNKNOWN_PUSHES, _KNOWN_PUSHES), (1.0, _KNOWN_SHARE))
            off_centre = np.linalg.norm(belief.parameters[0, limit_surface.CENTRE])
            share = max(share, np.interp(off_centre, _LOPSIDED_CENTRES, (_KNOWN_SHARE, _LOPSIDED_SHARE)))
            std_per_tail = float(share * self.weights["std_per_tail"])
        variances = np.maximum((std_per_tail * tails) ** 2, typical_variances)
        axes[..., :2] *= footprint.gyration_radius_m
        centroid_stds = np.sqrt(np.einsum("mi,mi->m", variances, axes[..., 0] ** 2 + axes[..., 1] ** 2))
        if footprint.centroid.any():  # From here on the axes are motions of the frame's origin.
            axes[..., :2] -= axes[..., 2:] * rotate(footprint.centroid, motions[:, 2] + np.pi / 2)[:, None]
        stds, typical_stds = (
            np.sqrt(np.einsum("mi,mij->mj", v, axes**2)) for v in (variances, typical_variances)
        )

        def scattered(values: Array) -> Array:
            full = np.zeros((len(everything), *values.shape[1:]))
            full[real] = values
            return full.reshape(*query.pushes.shape[:2], *values.shape[1:])

        motions = limit_surface.from_centroid(footprint, motions)
        paths = limit_surface.from_centroid(footprint, paths)
        return Prediction(*map(scattered, (motions, stds, paths, typical_stds, centroid_stds)))

    def _belief(self, query: Query) -> Belief:
        """Every call of one plan has the same history, so the last fit is kept."""
        history = History(query.history.pushes[-MAX_HISTORY:], query.history.motions[-MAX_HISTORY:])
        key = (query.footprint, query.pusher_radius_m, history.pushes.tobytes(), history.motions.tobytes())
        last = self._last_belief
        if last is None or last[0] != key:
            uses = np.ones((1, len(history.pushes)), bool)
            belief = identify(query.footprint, query.pusher_radius_m, history, uses, self.prior)
            self._last_belief = last = key, belief
        return last[1]
