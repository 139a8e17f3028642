"""YUNIKORN-2543: the core's proxy and the shim's context are locked in both orders."""

from checker import Change
from checker.go import GoSpec, GoState
from model.concurrency.rmproxy_lock_order import YUNIKORN_2543, context, events, informer, proxy, registrar
from specs.findings import FINDINGS

RE_REGISTER = Change("re-register", "what if: the shim registers again while it is running")

spec = GoSpec(
    "rmproxy-lock-order",
    summary="The core calls the shim under the proxy's lock, and the shim calls the core under the context's.",
    changes=[YUNIKORN_2543, RE_REGISTER],
    revisions={"before-fix": [], "v1.9.0": [YUNIKORN_2543], "master": [YUNIKORN_2543], "fixed": [YUNIKORN_2543]},
    assumptions=["Without re-register, the shim has registered once, before it installed its pod handlers."],
    matrix=[YUNIKORN_2543, RE_REGISTER],
)
spec.goroutine()(informer)
spec.goroutine()(events)
spec.goroutine(only_with=RE_REGISTER)(registrar)


@spec.signature(FINDINGS["YUNIKORN-2543"], breaks=["no-deadlock"])
def locks_in_both_orders(before: GoState, after: GoState) -> bool:
    is_updating = after.holds(informer, context) and after.is_at(informer, "proxy.RLock()")
    is_releasing = after.holds(events, proxy) and after.is_at(events, "context.Lock()")
    return is_updating and is_releasing and after.is_blocked(informer)
