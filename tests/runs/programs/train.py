"""A small distributed training. The ranks in $BAD_RANKS meet the fault that $FAULT names, at their third step."""

import atexit
import ctypes
import datetime
import json
import logging
import os
import signal
import sys
import time

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
RANK = int(os.environ["RANK"])
FAULT = os.environ["FAULT"] if str(RANK) in os.environ["BAD_RANKS"].split(",") else ""

if os.environ.get("OPTIONAL_IMPORT"):
    try:
        import fused_kernels
    except ImportError:
        logging.warning("using the plain kernels", exc_info=True)
if FAULT == "import":
    import audio_codecs


class Clips(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        if FAULT == "loader":
            return [][index]
        return torch.zeros(1 << 20)


def read_index():
    try:
        return json.loads("{")
    except ValueError as error:
        raise LookupError("the index of shard 12 is damaged") from error


def upload_samples():
    for sample in range(200):
        print(f"uploaded sample {sample}")


def meet_fault(batch):
    if FAULT == "chatter":
        atexit.register(upload_samples)
    if FAULT == "linger":
        atexit.register(time.sleep, 600)
    if FAULT in ("key", "chatter", "linger"):
        return batch["labels"]
    if FAULT == "chain":
        read_index()
    if FAULT in ("loader", "shm"):
        next(iter(DataLoader(Clips(), num_workers=1, timeout=5)))
    if FAULT == "save":
        torch.save(torch.zeros(1 << 20), "/mnt/checkpoint.pt")
    if FAULT == "allocate":
        torch.zeros(1 << 46)
    if FAULT == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if FAULT == "segfault":
        ctypes.string_at(0)
    if FAULT == "exit":
        sys.exit("the vocabulary has 31999 entries, and the model 32000")
    if FAULT == "leave":
        os._exit(0)
    if FAULT == "hang":
        time.sleep(600)


def main():
    dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=60))
    group = dist.new_group(timeout=datetime.timedelta(seconds=8))
    for step in range(5):
        batch = {"audio": torch.ones(8)}
        if step == 2:
            meet_fault(batch)
        dist.all_reduce(batch["audio"], group=group)
        if RANK == 0:
            logging.info("step %d", step)


main()
