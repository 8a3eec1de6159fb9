"""A Ray cluster of two nodes on loopback, and a model that a test can hold up. As a program, it runs the cluster."""

import os
import sys
import time
from pathlib import Path

from fakes import IDENTITY, ByColour

from parcelscope.pipeline import Inspector


def private_settings(home):
    """The environment in which Ray talks to nothing but itself."""
    # Even with statistics off, a head node asks three clouds' metadata services where it is, unless it has this file.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that they are off
        "ORT_DISABLE_TELEMETRY": "1",
        "RAY_AUTH_MODE": "token",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use 127.0.0.1, and seek no route to a public host
        "PYTHONPATH": os.pathsep.join(sys.path),
    }


class Steered(ByColour):
    """Stalls for as long as its folder has `stall-on-NODE`, or `stall-in-FOLDER` for the photo's folder."""

    def perceive(self, photo):
        node = os.environ["NODE"]
        while any(
            (self.folder / name).exists() for name in (f"stall-on-{node}", f"stall-in-{Path(photo.name).parent}")
        ):
            (self.folder / f"stalled-on-{node}").touch()
            time.sleep(0.1)
        return super().perceive(photo)


def load(model, policy=None, device="cpu"):
    with Path(model, "loads").open("a") as loads:
        print(os.getpid(), file=loads)
    return Inspector(Steered(Path(model)), IDENTITY)


if __name__ == "__main__":
    from ray.cluster_utils import Cluster

    cluster, node = Cluster(), {"node_ip_address": "127.0.0.1", "num_cpus": 1}
    try:
        os.environ["NODE"] = "head"
        cluster.add_node(**node, include_dashboard=False, _system_config={"health_check_period_ms": 500})
        os.environ["NODE"] = "second"
        second = cluster.add_node(**node)
        print(cluster.address, flush=True)
        if sys.stdin.readline():  # a line kills the second node, and the end of the input stops the cluster
            cluster.remove_node(second, allow_graceful=False)
            sys.stdin.read()
    finally:
        cluster.shutdown()
