"""What the simulator knows and the controller does not."""

from dataclasses import dataclass

import numpy as np

from push_core.pose import Point


@dataclass(frozen=True)
class Physics:
    """Frictions are those of the contacts. The defaults lie in the middle of the paper's Table 1.

    `centre_of_mass_m` is measured from the centroid. `feet` are the points, in the object's frame, that
    carry it; without them it rests on its outline's corners, as a rigid body does.

    Bullet solves friction along the world's two axes, each with its own effective mass, so the same push
    turns a box up to 10% more or less depending on its heading. `even_friction` shrinks the inertia about
    the horizontal axes, which plays no part in sliding, until the two masses nearly agree. That removes
    three quarters of the effect, and suits only objects as tall as the paper's.
    """

    mass_kg: float = 0.5
    table_friction: float = 0.36
    pusher_friction: float = 0.36
    restitution: float = 0.25
    centre_of_mass_m: Point = (0.0, 0.0)
    feet: tuple[Point, ...] = ()
    even_friction: bool = False

    @classmethod
    def of_paper(cls, rng: np.random.Generator) -> "Physics":
        """Draw from Table 1. Its figures are for each body, and a contact sees the product of two."""
        box, table, pusher = rng.uniform(0.5, 0.7, 3)
        return cls(rng.uniform(0.3, 0.7), box * table, box * pusher, float(rng.uniform(0.4, 0.6, 2).prod()))
