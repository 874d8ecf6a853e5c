"""Workloads in Mitsuba 3. Each function sets one up and returns its step, which gives its result."""

from __future__ import annotations

from typing import Any, Callable

import drjit as dr
import mitsuba as mi

mi.set_variant("cuda_ad_rgb")

WALL = "red.reflectance.value"


def load_box(edge: int) -> Any:
    description = mi.cornell_box()
    description["sensor"]["film"].update(width=edge, height=edge)
    return mi.load_dict(description)


def cornell_box() -> Callable[[], Any]:
    scene = load_box(256)
    return lambda: mi.render(scene, spp=64).numpy()


def gradient_step() -> Callable[[], Any]:
    """Recovers the colour of a wall from a picture."""
    scene = load_box(256)
    wanted = mi.render(scene, spp=64)
    parameters, optimizer = mi.traverse(scene), mi.ad.Adam(lr=0.02)
    optimizer[WALL] = mi.Color3f(0.1, 0.2, 0.9)
    parameters.update(optimizer)

    def step() -> Any:
        picture = mi.render(scene, parameters, spp=4)
        dr.backward(dr.mean(dr.square(picture - wanted), axis=None))
        optimizer.step()
        parameters.update(optimizer)
        return optimizer[WALL].numpy()

    return step
