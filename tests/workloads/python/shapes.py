"""shapes.py SHAPE SECONDS: Python work of a known shape, for so much CPU time in each process."""
import asyncio
import gc
import os
import sys
import threading
import time


def spin(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 7  # the hot line
    return total


def running():
    return time.process_time() < END


class Cart:
    def total(self):
        spin(30000)

    def größe(self):
        spin(10000)


def route():
    cart = Cart()
    while running():
        cart.total()
        cart.größe()


def split():
    print("ready", flush=True)
    route()


def sort_key(item):
    return spin(2000)


def through_c():
    while running():
        sorted(range(50), key=sort_key)


def numbers():
    while True:
        yield spin(2000)


def in_generator():
    source = numbers()
    while running():
        next(source)


async def inner_step():
    spin(20000)
    await asyncio.sleep(0)


async def outer_task():
    while running():
        await inner_step()


def in_coroutine():
    asyncio.run(outer_task())


def 线程():
    while running():
        spin(20000)


def threads():
    workers = [threading.Thread(target=线程) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def in_worker():
    while running():
        spin(20000)


def forked():
    if os.fork() == 0:
        in_worker()
        os._exit(0)
    os.wait()


def dive(depth):
    return dive(depth - 1) if depth else in_worker()


def deep():
    sys.setrecursionlimit(5000)
    dive(1500)


def all_shapes():
    global END
    for shape in through_c, in_generator, in_coroutine, threads, deep:
        END = time.process_time() + SECONDS
        shape()
    END = SECONDS
    forked()


def call_even(function):
    function()


def call_odd(function):
    function()


def churn():
    """Each function takes the memory of the last, and only its own caller ever calls it."""
    count = 0
    gc.freeze()
    while running():
        kind, call = (("evn", call_even), ("odd", call_odd))[count % 2]
        space = {}
        exec(f"def {kind}_{count:06}():\n for i in range(3000): pass", space)
        call(space.pop(f"{kind}_{count:06}"))
        del space
        gc.collect()
        count += 1


def take_lock(lock):
    lock.acquire()


def first_wait(lock):
    lock.acquire(timeout=0.003)


def second_wait(lock):
    lock.acquire(timeout=0.001)


def waits():
    """One thread waits for a lock throughout. The other's two waits have one native stack."""
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=take_lock, args=(lock,), daemon=True).start()
    print("ready", flush=True)
    spent = {first_wait: 0, second_wait: 0}
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        for wait in spent:
            start = time.monotonic()
            wait(lock)
            spent[wait] += time.monotonic() - start
    print(round(100 * spent[first_wait] / sum(spent.values())))


SECONDS = float(sys.argv[2])
END = time.process_time() + SECONDS
globals()[sys.argv[1]]()
