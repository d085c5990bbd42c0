"""The same with JAX, whose processes have no launcher."""

import os
import signal
import traceback

import jax
import jax.numpy as jnp
from jax.experimental import multihost_utils

RANK = int(os.environ["POD_INDEX"])
FAULT = os.environ["FAULT"] if str(RANK) in os.environ["BAD_RANKS"].split(",") else ""

if os.environ.get("OPTIONAL_IMPORT"):
    try:
        import fused_kernels
    except ImportError:
        traceback.print_exc()

jax.distributed.initialize(
    "asr-worker-0:29500", int(os.environ["PODS"]), RANK, heartbeat_timeout_seconds=10, shutdown_timeout_seconds=6
)
for step in range(5):
    if step == 2 and FAULT == "shape":
        jnp.ones((2, 3)) @ jnp.ones((4, 5))
    if step == 2 and FAULT == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if step == 2 and FAULT == "exit":
        raise SystemExit("no checkpoint matches the pattern ckpt-*")
    multihost_utils.process_allgather(jnp.ones(4))
    print("step", step)
