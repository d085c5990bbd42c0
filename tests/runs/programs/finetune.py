"""Like train.py, in the manner of a larger program: with flags, a progress bar, threads and handlers of its own."""

import argparse
import datetime
import logging
import os
import queue
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader
from tqdm import trange

logging.basicConfig(level=logging.INFO, format="%(asctime)s \033[1m%(levelname)s\033[0m %(message)s")
RANK = int(os.environ["POD_INDEX"])
FAULT = os.environ["FAULT"] if str(RANK) in os.environ["BAD_RANKS"].split(",") else ""


def download():
    raise ConnectionResetError(104, "Connection reset by peer")


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def meet_fault(group):
    assert FAULT != "assert", "the shapes differ:\n  logits (8, 512)\n  labels (8, 511)"
    if FAULT == "download":
        download()
    if FAULT == "thread":
        threading.Thread(target=lambda: int("twelve")).start()
        queue.Queue().get()
    if FAULT == "stop":
        os.kill(os.getppid(), signal.SIGTERM)
        signal.pause()
    if FAULT == "finally":
        try:
            {}["tokenizer"]
        finally:
            dist.barrier(group)
    if FAULT == "slow":
        time.sleep(11)
    if FAULT == "loader":
        next(iter(DataLoader([1], num_workers=1, collate_fn=die)))
    if FAULT == "retry":
        try:
            open("/cache/tokens.bin")
        except OSError:
            logging.exception("the cache is cold")
        for shard in range(3):
            time.sleep(0.2)
            logging.info("tokenized shard %d", shard)
        logging.critical("the loss has diverged")
        sys.exit(1)


def main(_=None):
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", "tcp://asr-worker-0:29500", timeout, int(os.environ["PODS"]), RANK)
    group = dist.new_group(timeout=datetime.timedelta(seconds=6))
    for step in trange(5, colour="green", mininterval=0):
        if step == 2:
            meet_fault(group)
        dist.all_reduce(torch.ones(4096 if step == 2 and FAULT == "shape" else 512), group=group)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--catch", action="store_true")
    parser.add_argument("--spawn", action="store_true")
    options = parser.parse_args()
    if options.spawn:
        torch.multiprocessing.spawn(main)
    elif options.catch:
        try:
            main()
        except Exception:
            logging.exception("training failed")
            time.sleep(0.3)
            logging.info("closing the tracker")
            sys.exit(1)
    else:
        main()
