"""For each byte of input it does some milliseconds of work, 30 calls deep, and writes a byte."""
import os


def work(depth: int) -> int:
    if depth:
        return work(depth - 1) + 1
    total = 0
    for i in range(100000):
        total += i * i % 7
    return total


while os.read(0, 1):
    work(30)
    os.write(1, b".")
