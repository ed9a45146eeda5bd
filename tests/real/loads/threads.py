"""Threads that want the "gil" or a "lock", beside an idle pool. With "idle", only one of them runs."""

import queue
import sys
import threading
import time

lock = threading.Lock()


def compute(_):
    while True:
        sum(range(1000))


def use_lock(seconds):
    while True:
        with lock:
            time.sleep(seconds)
        time.sleep(0.001)


work = queue.Queue()
for _ in range(8):
    threading.Thread(target=work.get, daemon=True).start()
for seconds in [0.01] if "idle" in sys.argv else [0.01, 0, 0, 0]:
    threading.Thread(target=compute if sys.argv[1] == "gil" else use_lock, args=[seconds], daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
