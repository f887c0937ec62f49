"""Short runs with one store, and a look into it."""

import maxim
from maxim.memory.store import MemoryStore

FILE = "memory.db"


def run(*events, body="two_arm", ticks=3, agent=None, memory=FILE, options=(), **keys):
    data = {"body": body, "ticks": ticks, "events": list(events), **keys}
    return maxim.run(
        data | {"agent": agent or {"kind": "scripted"}}, memory=memory, **dict(options)
    )


def items(*arguments, **options):
    with MemoryStore.open(FILE, create=False) as store:
        return store.active(*arguments, **options)


def add(*new):
    with MemoryStore.open(FILE) as store:
        store.add(new)


def setting(path, value, at=0):
    return {"at": at, "set": path, "value": value}


def remembering(running):
    running.runner.remember(FILE)
