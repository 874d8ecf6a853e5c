"""Loads a scene on the GPU that the argument names. With Mitsuba 3.2.1 and Dr.Jit 0.4.1, only GPU 0 works."""

import sys

import drjit
import mitsuba

mitsuba.set_variant("cuda_ad_rgb")
drjit.set_device(int(sys.argv[1]))
sensor = mitsuba.load_dict({"type": "perspective"})
print("loaded a", sensor.class_().name())
