"""Made up: the part of JAX that the hook uses."""

__version_info__ = (0, 11, 2)


class Device:
    platform, local_hardware_id = "gpu", 0

    def memory_stats(self):
        return {"bytes_in_use": 5, "peak_bytes_in_use": 9, "bytes_limit": 0}
