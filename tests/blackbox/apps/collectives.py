# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""An all-reduce and an all-to-all of several sizes, with every element checked by every rank."""
from __future__ import annotations

from array import array

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANKS = range(WORLD.size)


def block(sender: int, receiver: int, count: int) -> array[int]:
    first = (sender * WORLD.size + receiver) << 32
    return array("q", range(first, first + count))


def check_all_reduce(count: int) -> bool:
    total = array("q", bytes(8 * count))
    WORLD.Allreduce(block(WORLD.rank, 0, count), total, MPI.SUM)
    expected = map(sum, zip(*(block(rank, 0, count) for rank in RANKS)))
    return total == array("q", expected)


def check_all_to_all(count: int) -> bool:
    sent = sum((block(WORLD.rank, rank, count) for rank in RANKS), array("q"))
    received = array("q", bytes(8 * len(sent)))
    WORLD.Alltoall(sent, received)
    return received == sum((block(rank, WORLD.rank, count) for rank in RANKS), array("q"))


for elements in (1, 1000, 1 << 17):
    if not check_all_reduce(elements) or not check_all_to_all(elements):
        WORLD.Abort(1)
print(f"rank {WORLD.rank} on {MPI.Get_processor_name()} is right\n", end="")
