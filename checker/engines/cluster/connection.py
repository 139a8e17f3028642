"""The client's side of Dask: starts or reaches a cluster, and calls all of its workers at once."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from threading import Thread
from typing import Any

import dask
from distributed import Client, LocalCluster

from checker.engines.cluster.identity import identity
from checker.engines.native.memory import default_limit
from checker.engines.native.search import ShareLost
from checker.language.errors import UsageError

LOCAL = "local"
_CONNECT_SECONDS, _LOOK_SECONDS, _GOODBYE_SECONDS = 10, 0.25, 3
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}
# Dask gives its client's logger a level of its own.
_LOGGERS = ("distributed", "distributed.client", "tornado", "asyncio")
_PACKAGES = ("python", "distributed", "llvmlite")


def in_thread(work: Callable[[], Any]) -> Future[Any]:
    """A call to a worker that has died may take long to fail, and is not waited for."""
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return result


class Cluster:
    """A local one starts when a search first needs it."""

    def __init__(self, address: str, workers: int, memory: int | None, stack: ExitStack) -> None:
        self._address, self._workers, self._stack = address.strip(), workers, stack
        self._is_local = self._address.lower() == LOCAL
        # For each worker. Without it, each decides for itself.
        self.memory = memory or (default_limit() // workers if self._is_local else None)
        if not self._is_local:
            self.members()

    @cached_property
    def _client(self) -> Client:
        # What goes wrong is reported once, by the run. Never undone: a client without a scheduler logs until exit.
        for name in _LOGGERS:
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        try:
            address = self._start() if self._is_local else self._address
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            what = "start a local cluster" if self._is_local else f"reach a Dask scheduler at {self._address}"
            raise UsageError(f"cannot {what}: {error}") from None
        self._stack.callback(lambda: wait([in_thread(client.close)], _GOODBYE_SECONDS))
        if self._is_local:
            # Ctrl-C on a terminal is then for this process alone, which stops them in good order.
            client.run(os.setpgrp, on_error="ignore")
        return client

    def _start(self) -> LocalCluster:
        self._stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
        cluster = LocalCluster(
            n_workers=self._workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL + 1,
        )
        self._stack.callback(lambda: wait([in_thread(cluster.close)], _GOODBYE_SECONDS))
        return cluster

    def members(self) -> list[str]:
        """The workers that are there now, once their versions have been compared."""
        client = self._client
        try:
            client.wait_for_workers(self._workers if self._is_local else 1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise UsageError(f"the Dask cluster at {self._address} has no workers") from None
        try:
            return self._alike_workers(client)
        except OSError as error:
            raise UsageError(f"the Dask cluster at {self._address} does not answer: {error}") from None

    def _alike_workers(self, client: Client) -> list[str]:
        versions = client.get_versions(packages=["llvmlite"])
        ours = _versions(versions["client"])
        for address, described in versions["workers"].items():
            for package, theirs in _versions(described).items():
                if theirs != ours[package]:
                    raise UsageError(
                        f"the worker {address} has {package} {theirs}, and this client has {ours[package]}"
                    )
        if not (addresses := sorted(versions["workers"])):
            raise OSError("its workers have gone")
        for address, theirs in client.run(identity, workers=addresses, on_error="return").items():
            if theirs != identity():
                found = (
                    f"no shimcheck that can run here ({theirs})"
                    if isinstance(theirs, Exception)
                    else f"shimcheck {theirs}"
                )
                raise UsageError(f"the worker {address} has {found}, and this client has shimcheck {identity()}")
        return addresses

    def start_call(self, addresses: Sequence[str], function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return in_thread(partial(self._client.run, function, *arguments, workers=list(addresses), on_error="return"))

    def call(
        self,
        members: Sequence[str],
        addresses: Sequence[str],
        function: Callable[..., Any],
        *arguments: Any,
        meanwhile: Callable[[], None],
    ) -> list[Any]:
        """Each address's result, which may be an exception. All the members must stay."""
        pending = self.start_call(addresses, function, *arguments)
        try:
            while not wait([pending], _LOOK_SECONDS).done:
                if gone := set(members) - in_thread(self._client.nthreads).result(_CONNECT_SECONDS * 6).keys():
                    raise ShareLost(f"{min(gone)} has left the cluster")
                meanwhile()
            results = pending.result()
        except ShareLost:
            raise
        except Exception as error:
            raise ShareLost(f"the scheduler does not answer ({type(error).__name__}: {error})") from None
        if silent := set(addresses) - results.keys():
            raise ShareLost(f"{min(silent)} does not answer")
        return [results[address] for address in addresses]

    def tell(self, addresses: Sequence[str], function: Callable[..., Any], *arguments: Any) -> None:
        """Whether or not they hear it."""
        with suppress(KeyboardInterrupt):
            wait([self.start_call([address], function, *arguments) for address in addresses], _GOODBYE_SECONDS)


def _versions(described: dict[str, Any]) -> dict[str, str]:
    found = {package: str(described["packages"].get(package) or "missing") for package in _PACKAGES}
    return found | {"python": ".".join(found["python"].split(".")[:2])}


@contextmanager
def connected(address: str, workers: int, memory: int | None) -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(address, workers, memory, stack)
