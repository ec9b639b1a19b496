"""Make the calls of local models on Dask workers.

A worker is sent a batch and sends back its replies, and holds nothing but its models. The batches are those of a local
run, and only the client writes the cache, so a batch that is run again after a worker dies is counted once.
"""

import itertools
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from rag.config.runs import Cluster
from rag.errors import InputError
from rag.models import hub

Compute = Callable[[list[Any]], Sequence[Any]]
AHEAD = 2  # batches sent for each worker, so that none waits for the client
POLL_SECONDS = 1


class Workers:
    """Connects when it is first needed."""

    def __init__(self, settings: Cluster) -> None:
        self.settings = settings
        self._identities: dict[tuple[str, str], dict[str, str]] = {}

    @cached_property
    def client(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('cluster.scheduler needs Dask. Get it with: pip install "dask[distributed]"') from None
        with self._explained():
            client = Client(self.settings.scheduler, timeout=self.settings.timeout, set_as_default=False)
            weakref.finalize(self, client.close)
            client.wait_for_workers(1, timeout=self.settings.timeout)
        return client

    def at_once(self) -> int:
        with self._explained():
            return AHEAD * max(len(self.client.nthreads()), 1)

    def identity(self, name: str, precision: str) -> dict[str, str]:
        """The model as the workers run it, which may be on a GPU that the client lacks."""
        if (name, precision) not in self._identities:
            with self._explained():
                [theirs] = [done.result() for done in self._wait([self._submit(hub.identity, name, precision)])]
            if theirs["revision"] != hub.revision(name):
                raise InputError(f"The workers have another revision of {name} than this machine has.")
            self._identities[name, precision] = theirs
        return self._identities[name, precision]

    def map(self, setup: dict[str, Any], compute: Compute, batches: list[list[Any]]) -> Iterator[tuple[int, Any]]:
        """Each batch's number and replies, as they come."""
        waiting, running = enumerate(batches), dict[Any, int]()
        with self._explained():
            while True:
                room = self.at_once() - len(running) if len(batches) > 1 else 1
                for number, batch in itertools.islice(waiting, max(room, 0)):
                    running[self._submit(_on_worker, _Sealed(setup, compute, batch))] = number
                if not running:
                    return
                for done in self._wait(list(running)):
                    yield running.pop(done), done.result()

    def _submit(self, *call: Any) -> Any:
        return self.client.submit(*call, pure=False)

    def _wait(self, futures: list[Any]) -> set[Any]:
        """Those that end first. Dask alone would wait for ever once its last worker is gone."""
        from distributed import wait

        staffed = time.monotonic()
        while time.monotonic() - staffed < self.settings.timeout:
            try:
                with self.client.as_current():
                    return wait(futures, timeout=POLL_SECONDS, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                staffed = time.monotonic() if self.client.nthreads() else staffed
        raise TimeoutError

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # Dask raises its own, asyncio's, and whatever a worker did
            cause = "it has no worker" if type(error).__name__.endswith("TimeoutError") else str(error)
            raise InputError(
                f"The Dask scheduler at {self.settings.scheduler} failed: {' '.join(cause.split())[:200].rstrip('.')}. "
                "Finished calls are kept, and the same command resumes."
            ) from None


class _Sealed:
    """Dask would search lists and dicts for the keys of its own tasks."""

    def __init__(self, setup: dict[str, Any], compute: Compute, batch: list[Any]) -> None:
        self.setup, self.compute, self.batch = setup, compute, batch


def _on_worker(job: _Sealed) -> Sequence[Any]:
    name = job.setup["model"]
    with hub.one_at_a_time:
        if any(job.setup.get(key) != value for key, value in hub.identity(name, job.setup["precision"]).items()):
            raise InputError(f"The workers differ in their revision of {name}, or in having a GPU. Make them alike.")
        return job.compute(job.batch)
