"""YUNIKORN-2543: the core's proxy and the shim's context are locked in both orders."""

from checker import Change
from checker.go import GoSpec
from model.concurrency.rmproxy_lock_order import YUNIKORN_2543, events, informer, registrar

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
