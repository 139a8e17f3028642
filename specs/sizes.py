"""What the sizes of each spec count or limit, as `check list` explains them."""

CACHE = {"pods": "the pod UIDs", "nodes": "the node names"}
TASKS = CACHE | {
    "touches": "updates of a pod that change nothing that the model tracks, in all",
    "faults": "injected failures of Bind and AssumePod, in all",
    "removals": "deletions of a node, in all",
}
_QUEUE = "the places in each queue of events; if one needs more, the verdict is inconclusive"
SHIM = TASKS | {
    "events": "undelivered events of one informer; the environment waits while there are this many",
    "queue": _QUEUE,
}

_CORE = {"apps": "the applications", "nodes": "the nodes"}
ACCOUNTING = _CORE | {
    "asks": "the allocation keys; each is one unit, and is used once",
    "capacity": "the units of each node",
    "events": "releases, bound pods, foreign pods, removals and nodes that join, in all",
}
RESERVATIONS = _CORE | {
    "asks": "the allocation keys, with the one that runs at first",
    "spare": "the units of each drained node; the first node has one",
    "events": "releases, and removals of a node or an application, in all",
    "changes": "cordons and losses of headroom, in all",
}
PREEMPTION = _CORE | {
    "asks": "the allocation keys, with those that run at first",
    "capacity": "the units of the first node, and so the allocations that run at first",
    "events": "asks, releases, timeouts, removals and quota changes, in all; quota preemption being on counts as one",
}

_LIFETIMES = {
    "pods": "the pods, placeholders included",
    "members": "the gang's minMember: this many of the pods are its placeholders, and the rest are real",
    "apps": "the application ids",
    "nodes": "the nodes",
    "room": "how many pods fit on a node",
    "touches": "not used by this spec",
    "faults": "not used by this spec",
    "removals": "not used by this spec",
    "queue": _QUEUE,
}
APPLICATIONS = _LIFETIMES | {
    "members": "leave it at 0: this spec has no gang",
    "events": "pods that terminate or are deleted, and applications that are removed, in all",
    "faults": "how often the core refuses a new application",
}
RESTART = _LIFETIMES | {
    "room": "how many pods fit on a node, and the largest maximum that the queue can have",
    "events": "further restarts, and pods that are created, end or are bound by others during start-up, in all",
}
GANG = _LIFETIMES | {
    "room": "how many pods fit on a node at most; each number from 1 up is tried, so the gang may not fit",
    "events": "real pods that are deleted, and placeholders that terminate, are lost or are preempted, in all",
    "faults": "with failed-create: how often the API server refuses a placeholder",
    "removals": "with node-removal: deletions of a node",
}
