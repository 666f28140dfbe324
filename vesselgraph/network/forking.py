"""Keeps the networks running in a forked process, such as a worker of `multiprocessing.Pool`."""

import os

import torch


def survive_forks() -> None:
    """Give each forked child one thread.

    A child inherits OpenMP's record of its parent's threads but not the threads, and would wait
    for them for ever at its first parallel operation.
    """
    if hasattr(os, "register_at_fork"):  # Windows does not fork
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
