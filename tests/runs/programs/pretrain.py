"""Like train.py, but every rank handles its errors in the manner that $HANDLER names, which may hide a peer's loss."""

import asyncio
import ctypes
import datetime
import faulthandler
import json
import os
import sys
import time
import traceback

import torch
import torch.distributed as dist

RANK = int(os.environ["POD_INDEX"])
FAULT = os.environ["FAULT"] if str(RANK) in os.environ["BAD_RANKS"].split(",") else ""
HANDLER = os.environ.get("HANDLER")


async def fetch():
    raise ValueError("shard 7 has no header")


async def fetch_all():
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(fetch())


def meet_fault():
    if FAULT == "segfault":
        ctypes.string_at(0)
    if FAULT == "store":
        raise ConnectionError("the feature store: Connection closed by peer")
    if FAULT == "key":
        time.sleep(1.5)
        {}["labels"]
    if FAULT == "group":
        asyncio.run(fetch_all())
    if FAULT == "abort":
        os.abort()
    if FAULT == "hang":
        faulthandler.dump_traceback_later(2)
        time.sleep(600)


def main():
    timeout = datetime.timedelta(seconds=120)
    dist.init_process_group("gloo", "tcp://asr-worker-0:29500", timeout, int(os.environ["PODS"]), RANK)
    group = dist.new_group(timeout=datetime.timedelta(seconds=6))
    for step in range(5):
        if step == 2:
            meet_fault()
        if step == 2 and RANK == 0 and HANDLER == "sample":
            print("sample: Assertion n > 0 failed, so look for a double free")
            time.sleep(0.3)
            print("wrote 1 sample")
        dist.all_reduce(torch.ones(8), group=group)


try:
    main()
except Exception as error:
    if HANDLER == "terse":
        print("ERROR training failed at step 2")
    elif HANDLER == "warning":
        print(f"WARNING giving up: {error}")
    elif HANDLER == "json":
        print(json.dumps({"level": "error", "event": "crashed", "exception": traceback.format_exc()}))
    else:
        raise
    sys.stdout.flush()
    os._exit(1)
