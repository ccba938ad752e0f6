"""threads.py SECONDS: a 3:1 split on two threads in turn. It imports no file, which is slow in a guest."""
import _thread
import sys
import time


def spin(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 7
    return total


def three():
    spin(3000)


def one():
    spin(1000)


def route():
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        three()
        one()


def second_thread():
    route()
    DONE.release()


def first_thread():
    route()
    DONE.acquire()
    _thread.start_new_thread(second_thread, ())
    DONE.acquire()


DONE = _thread.allocate_lock()
time.sleep(3)  # for a profiler to find the interpreter
first_thread()
