"""Runs Mitsuba, and saves what it gives: rendering_results.py WORKLOAD FILE.npy"""

import sys

import drjit as dr
import mitsuba as mi
import numpy as np
import rendering


def other_shapes():
    """Each kind of shape has buffers of its own in OptiX. Moving a mesh builds them again."""
    move = mi.ScalarTransform4f().translate
    texture = {
        "type": "bitmap",
        "bitmap": mi.Bitmap(np.linspace(0, 1, 37 * 53 * 3, dtype="f").reshape(37, 53, 3)),
    }
    scene = mi.load_dict(
        {
            **mi.cornell_box(),
            "ball": {"type": "sphere", "radius": 0.2, "bsdf": {"type": "dielectric"}},
            "pipe": {"type": "cylinder", "radius": 0.1, "bsdf": {"type": "diffuse", "reflectance": texture}},
            "group": {"type": "shapegroup", "disk": {"type": "disk"}, "cube": {"type": "cube"}},
            "copy": {
                "type": "instance",
                "of": {"type": "ref", "id": "group"},
                "to_world": move([0.5, 0.5, 0]).scale(0.1),
            },
            "sky": {"type": "envmap", "bitmap": texture["bitmap"]},
        }
    )
    parameters = mi.traverse(scene)
    vertices = next(name for name in parameters.keys() if name.endswith("vertex_positions"))

    def step():
        parameters[vertices] += 0.01
        parameters.update()
        return mi.render(scene, spp=7).numpy()

    return step


def wavefront():
    """Without symbolic loops and calls, Mitsuba sorts and compresses its rays between kernels."""
    for flag in dr.JitFlag.SymbolicLoops, dr.JitFlag.SymbolicCalls, dr.JitFlag.SymbolicConditionals:
        dr.set_flag(flag, False)
    scene = rendering.load_box(101)
    return lambda: mi.render(scene, spp=3).numpy()


name, path = sys.argv[1:]
take_step = (globals().get(name) or getattr(rendering, name))()
np.save(path, [take_step() for _ in range(3)])
