# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""usage: collective.py allreduce|alltoall BYTES COUNT

Prints the microseconds that one takes.
"""
import sys
from array import array
from typing import Callable

from mpi4py import MPI

WORLD = MPI.COMM_WORLD


def prepare(name: str, size: int) -> Callable[[], object]:
    blocks = WORLD.size if name == "alltoall" else 1
    ours = array("q", bytes(size * blocks))
    theirs = array("q", ours)
    if name == "alltoall":
        return lambda: WORLD.Alltoall(ours, theirs)
    return lambda: WORLD.Allreduce(ours, theirs, MPI.SUM)


def seconds_for(operation: Callable[[], object], count: int) -> float:
    WORLD.Barrier()
    start = MPI.Wtime()
    for _ in range(count):
        operation()
    WORLD.Barrier()
    return float(MPI.Wtime() - start)


def main() -> None:
    operation = prepare(sys.argv[1], int(sys.argv[2]))
    count = int(sys.argv[3])
    seconds_for(operation, count // 5)
    seconds = seconds_for(operation, count)
    if WORLD.rank == 0:
        print("microseconds", seconds / count * 1e6)


main()
