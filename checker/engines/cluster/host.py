"""What runs on a Dask worker: it keeps a share for each search, and sends states straight to the other workers."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from distributed import Worker
from distributed.protocol import to_serialize

from checker.engines.cluster.blueprint import Blueprint
from checker.engines.cluster.share import Share
from checker.engines.native.memory import default_limit, used_bytes

_NAME = "shimcheck"
_BATCHES_IN_FLIGHT = 2
# Dask pauses a worker at 0.8 of its limit, and later kills it.
_SHARE_OF_DASKS_LIMIT = 0.75
# A share whose client has been silent for so long is dropped.
_LEASE_SECONDS = 1800

_T = TypeVar("_T")


class Status(NamedTuple):
    states: int
    left: int
    transitions: int
    memory: int


class _Host:
    def __init__(self, worker: Worker, search: str, addresses: Sequence[str]) -> None:
        self._worker, self._search, self._addresses = worker, search, addresses
        self._thread = ThreadPoolExecutor(1)
        self.share: Share
        self.heard, self.is_full, self.is_closed = time.monotonic(), False, False

    async def run(self, work: Callable[..., _T], *arguments: Any) -> _T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except MemoryError:
            self.is_full = True
            raise

    async def expand(self, expands: bool) -> tuple[list[int], bool]:
        """The report, and whether the level was finished. It returns once every batch has been inserted."""
        sending: list[asyncio.Task[None]] = []
        try:
            while self.share.left and not (self.is_full or self.is_closed):
                for owner, states in await self.run(self.share.expand_some, expands):
                    sending.append(asyncio.create_task(self._send(owner, states)))
                    if len(sending) > _BATCHES_IN_FLIGHT:
                        await sending.pop(0)
            while sending:
                await sending.pop(0)
        except MemoryError:
            pass
        finally:
            await asyncio.gather(*sending, return_exceptions=True)
        return self.share.report, not (self.is_full or self.is_closed)

    async def _send(self, owner: int, states: bytes) -> None:
        peer = self._worker.rpc(self._addresses[owner])
        if not await peer.shimcheck_states(search=self._search, states=to_serialize(states)):
            self.is_full = True

    def close(self) -> None:
        self.is_closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)


def _hosts(worker: Worker) -> dict[str, _Host]:
    if _NAME not in worker.extensions:
        worker.extensions[_NAME] = {}

        async def receive(search: str, states: bytes) -> bool:
            """False if there was no room for them."""
            host = _host(worker, search)
            try:
                if not host.is_full:
                    await host.run(host.share.receive, bytes(states))
            except MemoryError:
                pass
            return not host.is_full

        worker.handlers["shimcheck_states"] = receive
    hosts: dict[str, _Host] = worker.extensions[_NAME]
    return hosts


def _host(worker: Worker, search: str) -> _Host:
    if (host := _hosts(worker).get(search)) is None:
        raise LookupError(f"{worker.address} no longer has its share")
    return host


def _expire(worker: Worker, search: str) -> None:
    if host := _hosts(worker).get(search):
        if (left := host.heard + _LEASE_SECONDS - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(left, _expire, worker, search)
        else:
            _hosts(worker).pop(search).close()


async def open_share(
    search: str, blueprint: Blueprint, addresses: Sequence[str], memory: int | None, dask_worker: Worker
) -> None:
    host = _hosts(dask_worker)[search] = _Host(dask_worker, search, addresses)
    _expire(dask_worker, search)
    allowed = int((dask_worker.memory_manager.memory_limit or 0) * _SHARE_OF_DASKS_LIMIT)
    memory = min(filter(None, (memory or default_limit(), allowed)))
    host.share = await host.run(Share, blueprint, addresses.index(dask_worker.address), len(addresses), memory)


async def close_share(search: str, dask_worker: Worker) -> None:
    if host := _hosts(dask_worker).pop(search, None):
        host.close()


async def call(search: str, method: str, *arguments: Any, dask_worker: Worker) -> Any:
    """A method of the share."""
    host = _host(dask_worker, search)
    host.heard = time.monotonic()
    return await host.run(getattr(host.share, method), *arguments)


async def expand(search: str, expands: bool, dask_worker: Worker) -> tuple[list[int], bool]:
    return await _host(dask_worker, search).expand(expands)


async def status(search: str, dask_worker: Worker) -> Status | None:
    """None until the share is open."""
    if (host := _hosts(dask_worker).get(search)) is None:
        return None
    host.heard = time.monotonic()
    share: Share | None = getattr(host, "share", None)
    return Status(share.visited.count, share.left, share.report[0], used_bytes()) if share else None


def can_see(path: Path) -> bool:
    return path.exists()
