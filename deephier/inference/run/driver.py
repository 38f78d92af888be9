"""Moves the runs in threads, while the main one shows progress and hears Ctrl-C."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Generic, Self

import numpy as np

from deephier._checks import Array, import_extra
from deephier.inference.compiling import allowed_threads
from deephier.inference.data.tree import compact
from deephier.inference.diagnostics.survey import Survey
from deephier.inference.diagnostics.watch import Watch
from deephier.inference.samplers.interface import Sampler, Seating, State

# Below this work, threads spend more on taking turns than they gain.
_LEAST_WORK_FOR_THREADS = 2000
_QUIET_SECONDS = 3


@dataclass
class Run(Generic[State]):
    state: State
    rng: np.random.Generator
    trace: list[int] = field(default_factory=list)
    steps: list[bytes] = field(default_factory=list)  # the parameters after each sweep
    kept: list[tuple[int, Seating]] = field(default_factory=list)  # each with its sweep


def _evenly(count: int, sweeps: int) -> list[int]:
    """So many of the sweeps, ending with the last."""
    return [i * sweeps // count - 1 for i in range(1, count + 1)]


class Driver(Generic[State]):
    def __init__(self, sampler: Sampler[State], runs: list[Run[State]], progress: bool):
        self._sampler, self._runs = sampler, runs
        workers = allowed_threads() if self.work() >= _LEAST_WORK_FOR_THREADS else 1
        self._pool, self._stopped = ThreadPoolExecutor(workers), threading.Event()
        self._bar = import_extra("tqdm", "fit").tqdm(
            desc="Seating",
            total=0,
            unit=" sweeps",
            delay=_QUIET_SECONDS,
            leave=False,
            # Even False would override TQDM_DISABLE.
            **({} if progress and sys.stderr is not None else {"disable": True}),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._bar.close()

    def work(self) -> float:
        """The cost of a sweep, in the run where it is highest."""
        return max(1, *(self._sampler.work(run.state) for run in self._runs))

    def warm_up(self, sweeps: int) -> None:
        def task(number: int) -> None:
            for _ in range(sweeps):
                self._sweep(self._runs[number])

        self._for_each_run(task, sweeps)

    def advance(
        self, sweeps: int, keep: int, wide: Watch, close: Watch
    ) -> tuple[Survey, Array]:
        """A survey of the `wide` masses, and a draw of the `close` ones by pair, run and sweep.

        The runs then hold `keep` seatings in all, if they held none or as many before.
        """
        survey = Survey(len(self._runs), sweeps, wide.observations)
        draws = np.empty((len(close.pairs), len(self._runs), sweeps))
        looks = {time: look for look, time in enumerate(_evenly(2 * survey.looks, sweeps))}

        def task(number: int) -> None:
            run = self._runs[number]
            ours = set(_evenly(keep, sweeps)[number :: len(self._runs)])
            stride = 2 if run.kept else 1
            for time in range(sweeps):
                now = self._sweep(run)
                if len(draws):
                    draws[:, number, time] = close.measure(now, run.rng)["draw"]
                if time in looks:
                    survey.add(number, looks[time], wide.measure(now, run.rng))
                if time in ours:
                    copy = now._replace(seated=compact(now.seated), tables=compact(now.tables))
                    run.kept.append((len(run.trace) - 1, copy))
            run.kept = run.kept[stride - 1 :: stride]

        self._for_each_run(task, sweeps)
        return survey, draws

    def _sweep(self, run: Run[State]) -> Seating:
        if self._stopped.is_set():
            raise InterruptedError
        self._sampler.sweep(run.state, run.rng)
        now = self._sampler.record(run.state)
        run.trace.append(int(now.table_counts.sum()))
        run.steps.append(now.steps.tobytes())
        return now

    def _for_each_run(self, task: Callable[[int], None], sweeps: int) -> None:
        self._bar.total += sweeps * len(self._runs)
        started = [self._pool.submit(task, number) for number in range(len(self._runs))]
        while wait(started, timeout=0.1).not_done:
            self._bar.update(sum(len(run.trace) for run in self._runs) - self._bar.n)
        for future in started:
            future.result()
