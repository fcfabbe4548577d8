"""The random worlds and pushes that training data is drawn from."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import shapely

from push_core import Footprint, Scene
from push_core.geometry.contacts import Contacts
from push_core.pose import Array, rotate
from push_core.scene.equipment import TABLE_CLEARANCE_M
from push_core.scene.things import Prism
from push_sim.bodies import feet_of
from push_sim.physics import Physics

_LOPSIDED_SHARE = 0.45  # Of the draws. Many of these would topple and are drawn again.


class Recipe(Protocol):
    def world(self, rng: np.random.Generator) -> tuple[Scene, Physics]:
        """The world of one episode."""

    def action(self, contacts: Contacts, rng: np.random.Generator) -> Array:
        """One (place, angle, length)."""


def paper_world(rng: np.random.Generator) -> tuple[Scene, Physics]:
    """The example scene with a box and physics from the paper's Table 1."""
    box = Prism(box=(rng.uniform(0.11, 0.13), rng.uniform(0.09, 0.11)), height=0.07)
    return Scene.example().replace(object=box, camera=None), Physics.of_paper(rng)


@dataclass(frozen=True)
class PaperRecipe:
    """Section 3.1.2: pushes anywhere on a box's sides, within 45 degrees of the normal.

    Friction is even, as on a real table: a model in the object's frame cannot see Bullet's heading bias.
    """

    push_m: tuple[float, float]
    even_friction: bool = True

    def world(self, rng: np.random.Generator) -> tuple[Scene, Physics]:
        scene, physics = paper_world(rng)
        return scene, replace(physics, even_friction=self.even_friction)

    def action(self, contacts: Contacts, rng: np.random.Generator) -> Array:
        sides = contacts.box_sides()
        lengths = sides[:, 1] - sides[:, 0]
        side = rng.choice(sides, p=lengths / lengths.sum())
        return np.array(
            [rng.uniform(*side), rng.uniform(-math.pi / 4, math.pi / 4), rng.uniform(*self.push_m)]
        )


class WideRecipe:
    """Random footprints, supports, frictions and pushers, for the default model."""

    def world(self, rng: np.random.Generator) -> tuple[Scene, Physics]:
        while True:
            footprint = random_footprint(rng)
            physics = _random_physics(footprint, rng)
            radius_m, height_m = rng.uniform(0.001, 0.020), rng.uniform(0.01, 0.08)
            lowest_m = radius_m + TABLE_CLEARANCE_M
            highest_m = min(
                0.03, height_m - 0.002, 0.7 * _support_margin_m(footprint, physics) / physics.table_friction
            )
            if highest_m > lowest_m:
                pusher = {"radius": radius_m, "height": rng.uniform(lowest_m, highest_m)}
                return Scene.example().replace(
                    object=Prism.of(footprint, height_m), pusher=pusher, camera=None
                ), physics

    def action(self, contacts: Contacts, rng: np.random.Generator) -> Array:
        """Half of the pushes aim near the centroid, as a planner's do; the rest include glancing ones."""
        while True:
            place = rng.uniform(0, contacts.perimeter_m)
            aimed = float(contacts.angles_to_centroid(np.array(place))) + rng.normal(0, 0.3)
            angle = rng.choice([aimed, rng.normal(0, 0.4), rng.uniform(-1.4, 1.4)], p=[0.5, 0.3, 0.2])
            length = rng.choice([rng.uniform(0.01, 0.12), _log_uniform(rng, 0.001, 0.06)], p=[0.6, 0.4])
            action = np.array([place, angle, length])
            if abs(angle) < 1.4 and contacts.are_possible(action, contacts.pushes(action)):
                return action


def random_footprint(rng: np.random.Generator) -> Footprint:
    """A box, a disc, bars joined at right angles, or a convex or concave polygon, 4.5 to 27 cm across."""
    across_m, kind = _log_uniform(rng, 0.045, 0.27), rng.uniform()
    aspect = 1 - 0.88 * rng.uniform() ** 2
    if kind < 0.32:
        return Footprint.box(across_m, max(across_m * aspect, 0.012))
    if kind < 0.38:
        return Footprint.disc(across_m / 2)
    points = _joined_bars(rng) if kind < 0.62 else _star(rng, is_concave=kind > 0.8) * [1.0, max(aspect, 0.4)]
    return Footprint.polygon(points * across_m / Footprint.polygon(points).sides_m[0])


def _star(rng: np.random.Generator, is_concave: bool) -> Array:
    corners = rng.integers(6, 13) if is_concave else rng.integers(3, 9)
    angles = (np.arange(corners) + rng.uniform(-0.3, 0.3, corners)) * math.tau / corners
    radii = rng.uniform(0.3 if is_concave else 0.8, 1.0, (corners, 1))
    return radii * rotate([1.0, 0.0], angles + rng.uniform(0, math.tau))


def _joined_bars(rng: np.random.Generator) -> Array:
    """A bar of length 1 with one or two others across it: an L, T, U, Z, H or cross."""
    width = rng.uniform(0.18, 0.4)
    bars = [shapely.box(0.0, 0.0, 1.0, width)]
    for _ in range(rng.choice([1, 2], p=[0.65, 0.35])):
        x = np.clip(rng.uniform(-0.3, 1.3), 0.0, 1.0) * (1 - width)
        length = rng.uniform(width + 0.2, 1.1)
        y = np.clip(rng.uniform(-1.0, 2.0), 0.0, 1.0) * (width - length)
        bars.append(shapely.box(x, y, x + width, y + length))
    return shapely.get_coordinates(shapely.union_all(bars, grid_size=0.02).exterior)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _random_physics(footprint: Footprint, rng: np.random.Generator) -> Physics:
    """Feet drawn in from the outline stand for pressure that is spread out or lies near the middle."""
    offset = rng.normal(0, rng.choice([0.02, 0.1, 0.22]) * footprint.gyration_radius_m, 2)
    feet, hull = np.zeros((0, 2)), footprint.shape.convex_hull.exterior
    is_lopsided = rng.uniform() < _LOPSIDED_SHARE
    if is_lopsided:
        edge = shapely.get_coordinates(hull.interpolate(rng.uniform(), normalized=True))[0]
        offset = rng.uniform(0.25, 0.9) * (edge - footprint.centroid)
    if rng.uniform() < (0.2 if is_lopsided else 0.5):
        count = rng.integers(3, 9)
        shares = (np.arange(count) + rng.uniform(-0.25, 0.25, count)) / count + rng.uniform()
        rim = shapely.line_interpolate_point(hull, shares % 1, normalized=True)
        scales = rng.uniform(0.35, 0.95) * rng.uniform(0.75, 1.0, (count, 1))
        feet = footprint.centroid + scales * (shapely.get_coordinates(rim) - footprint.centroid)
    return Physics(
        mass_kg=_log_uniform(rng, 0.05, 2.0),
        table_friction=_log_uniform(rng, 0.12, 1.0),
        pusher_friction=_log_uniform(rng, 0.12, 1.0),
        restitution=rng.uniform(0.0, 0.4),
        centre_of_mass_m=tuple(offset),
        feet=tuple(map(tuple, feet)),
    )


def _support_margin_m(footprint: Footprint, physics: Physics) -> float:
    """How far inside its feet the centre of mass lies."""
    feet = feet_of(footprint, physics)
    support = shapely.MultiPoint(feet if len(feet) else footprint.outline).convex_hull
    centre = shapely.Point(footprint.centroid + physics.centre_of_mass_m)
    return support.exterior.distance(centre) if support.contains(centre) else 0.0


PAPER_RECIPES = {"paper-basic": PaperRecipe((0.002, 0.03)), "paper-improved": PaperRecipe((0.003, 0.05))}
RECIPES: dict[str, Recipe] = {"wide": WideRecipe(), **PAPER_RECIPES}
