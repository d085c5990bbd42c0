"""The same under mpirun, which relays what every rank prints."""

import ctypes
import os

from mpi4py import MPI

RANK = MPI.COMM_WORLD.rank
FAULT = os.environ["FAULT"] if str(RANK) in os.environ["BAD_RANKS"].split(",") else ""

for step in range(5):
    if step == 2 and FAULT == "file":
        open("/data/shard-1.tar")
    if step == 2 and FAULT == "segfault":
        ctypes.string_at(0)
    if step == 2 and FAULT == "exit":
        print("the shard list is empty")
        os._exit(3)
    MPI.COMM_WORLD.allreduce(step)
    if RANK == 0:
        print("step", step)
