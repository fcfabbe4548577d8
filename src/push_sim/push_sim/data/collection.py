"""Making episodes of random pushes."""

import math
import zlib

import numpy as np

from push_arm import Stage, Track
from push_core import Pose2D, Push
from push_core.data.dataset import Manifest
from push_core.data.episodes import Episode
from push_core.geometry.contacts import Contacts
from push_core.push import pushes_from_frame
from push_sim.arm.free_tip import FreeTip
from push_sim.data.recipes import RECIPES, Recipe
from push_sim.truth import MAX_TILT_RAD
from push_sim.world import World

_SETTLING_STEPS = 6
_SPEED_AND_ACCELERATION = 0.08, 0.25
_ROOMY_TABLE = {"size": (1.2, 1.2)}


def collect_episode(manifest: Manifest, number: int, recipe: Recipe | None = None) -> Episode:
    """One episode, decided by the manifest and its number alone. `recipe` replaces the one that it names."""
    rng = np.random.default_rng([manifest.seed, number, zlib.crc32(manifest.recipe.encode())])
    while True:
        episode = _try_episode(
            recipe or RECIPES[manifest.recipe], manifest.pushes, math.radians(number % 360), rng
        )
        if episode is not None:
            return episode


def _try_episode(recipe: Recipe, pushes: int, yaw: float, rng: np.random.Generator) -> Episode | None:
    """Push an object about, returning it to the table's centre each time; None if it topples."""
    scene, physics = recipe.world(rng)
    contacts = Contacts(scene.object.footprint, scene.contact_radius_m)
    height_m, rows = scene.tip_height_m, []
    with World(scene.replace(table=_ROOMY_TABLE), physics) as world:
        tip, parked = FreeTip(world), world.tip()
        for _ in range(pushes):
            before, action = Pose2D(0.0, 0.0, yaw), recipe.action(contacts, rng)
            push = Push.of(pushes_from_frame(before, contacts.pushes(action)))
            # Bullet keeps a contact until it has seen the bodies apart. One that outlived the reset could
            # pass for a deep overlap, and throw the object.
            world.place_tip(parked)
            world.step()
            world.place_object(before)
            world.place_tip((*push.start, height_m))
            track = Track.line(world.tip(), (*push.end, height_m), *_SPEED_AND_ACCELERATION, Stage.PUSH)
            tip.execute(tip.plan([track])[0], lambda elapsed_s: None)
            for _ in range(_SETTLING_STEPS):
                world.step()
            if world.object_tilt_rad() > MAX_TILT_RAD:
                return None
            after = world.object_pose()
            rows.append([*before, *push.array, *after])
            yaw = after.yaw
    return Episode(scene.object.footprint, scene.contact_radius_m, np.array(rows))
