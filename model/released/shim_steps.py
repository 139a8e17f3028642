"""`model.shim_steps`: the steps of `shim` by their names, for `on=` and `spec.lane`."""

from model.core import queued as _core
from model.shim import binder as _binder
from model.shim import callback as _callback
from model.shim import dispatcher as _dispatcher
from model.shim import informers as _informers
from model.shim.queued import QueuedShim

pod_event, node_event, node_registered = _informers.POD_EVENT, _informers.NODE_EVENT, _informers.NODE_REGISTERED
dispatch = _dispatcher.dispatch
core_alloc_event, core_node_event = _core.core_alloc_event, _core.core_node_event
core_allocate, core_notify = _core.CORE_ALLOCATE, _core.CORE_NOTIFY
callback, callback_assume, callback_decide = _callback.CALLBACK, _callback.CALLBACK_ASSUME, _callback.CALLBACK_DECIDE
callback_fails_to_assume, callback_forget = _callback.callback_fails_to_assume, _callback.callback_forget
bind_start, bind_call, bind_reset = _binder.BIND_START, _binder.BIND_CALL, _binder.BIND_RESET
bind_forget, bind_rollback = _binder.BIND_FORGET, _binder.BIND_ROLLBACK


def lock_context(world: QueuedShim) -> None:
    world.wait_for_context()
