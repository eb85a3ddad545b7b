"""A job: numbered items that are computed on all threads, and absorbed in order into a shard."""

from __future__ import annotations

import abc
import contextlib
import math
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, ClassVar

from alexnet_np.kernels import threads
from stimuli.blur import serial_blas

from ..results.provenance import Provenance
from ..results.units import with_neurons
from .protocol import Model
from .shards import Shard

if TYPE_CHECKING:
    import xarray as xr

    from alexnet_np.network import Network
    from stimuli import ImageSet


class Job(abc.ABC):
    """The work of one experiment. Any job can be run in memory, resumed, sharded and submitted.

    Attributes:
        name: that of its result, and of its experiment in the registry.
        goes_with: the results with which its own goes, when one of them is replaced.
        provenance: everything that decides the result.
        model: what it runs.
        layers: the layers that it records.
        images: the user's images, if it reads any.
        length: the number of items.
        batch: the most items in one call of ``compute``.
        stimuli_per_item: for the progress bar.
        gains_from_processes: whether a long run is shared among processes by default.
    """

    name: ClassVar[str]
    goes_with: ClassVar[tuple[str, ...]] = ()
    provenance: Provenance
    model: Model
    layers: list[str]
    images: ImageSet | None = None
    length: int
    batch = 1
    stimuli_per_item = 1.0
    gains_from_processes = True

    def __repr__(self) -> str:
        stimuli = round(self.length * self.stimuli_per_item)
        return f"<{type(self).__name__}: {stimuli:,} stimuli for {self.provenance.label}>"

    @abc.abstractmethod
    def begin(self, shard: Shard) -> None:
        """Set up the notes and arrays of a new shard."""

    @abc.abstractmethod
    def compute(self, items: range) -> Any:
        """A piece of the work. It is called from several threads at once."""

    @abc.abstractmethod
    def absorb(self, shard: Shard, items: range, piece: Any) -> None:
        """Add a piece to the shard. Pieces arrive in order."""

    @classmethod
    @abc.abstractmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        """The result, from all the shards in order. A merge has no model, so this needs none."""

    @classmethod
    def write(cls, file: IO[bytes], first: Shard, parts: Iterable[Shard]) -> None:
        """Write the result as netCDF."""
        file.write(with_neurons(cls.join(first, parts)).to_netcdf(engine="h5netcdf"))

    @classmethod
    def upgraded(cls, shard: Shard) -> Shard | None:
        """A saved shard in today's form; None if its work must be done again."""
        return shard

    def computer(self, shard: Shard) -> Callable[[range], Any]:
        """The function that computes a shard's pieces. It may reuse what the shard holds so far."""
        return self.compute

    def repair(self, shard: Shard) -> None:  # noqa: B027
        """Compute again whatever a resumed shard has lost."""

    def changed(self, notes: dict[str, Any], items: range) -> str:
        """How the inputs of finished items differ from the notes; empty if they do not."""
        return ""

    def outdated(self, result: Path) -> str:
        """How else a finished result differs from what this job would write; empty if not."""
        return ""

    def needs_rerun(self, path: Path) -> bool:
        """Whether a finished shard must be run again, though it would compute nothing."""
        return False

    def disk_bytes(self, items: int) -> int:
        """The room that so many items take, both in a shard and in the result, if it is much."""
        return 0

    def memory_needed(self, net: Network, threads: int) -> int:
        """The bytes of a process that runs this job, whose network is ``net``."""
        return net.memory_needed(self.layers or None, threads)

    def save(self, shard: Shard) -> None:
        shard.save()

    def new_shard(self, path: Path | None = None, index: int = 0, count: int = 1) -> Shard:
        """A shard with no work done; by default one for the whole job, which is never saved."""
        provenance = self.provenance.describing(self.provenance.about | {"result": self.name})
        return Shard(path, provenance, self.length, index, count)

    def run_in_memory(self) -> xr.Dataset:
        """The result, with no files."""
        self.begin(shard := self.new_shard())
        for _ in self.advance(shard):
            pass
        return with_neurons(self.join(shard, [shard]))

    def advance(self, shard: Shard, quiet: bool = False) -> Generator[float, None, None]:
        """Run ``steps``, with a progress bar unless ``quiet``."""
        with (
            self.progress(len(shard.items), shard.done, quiet) as show,
            contextlib.closing(self.steps(shard)) as steps,
        ):
            for done in steps:
                show(done)
                yield done

    @contextlib.contextmanager
    def progress(
        self, items: int, initial: float, quiet: bool = False
    ) -> Iterator[Callable[[float], object]]:
        """A bar for so many items, as a function that is told the number done."""
        label, scale = f"{self.name} ({self.provenance.about['weights']})", self.stimuli_per_item
        if quiet:
            yield lambda _: None
            return
        with progress(label, items * scale, initial * scale) as bar:
            try:
                yield lambda done: bar.update(round(done * scale) - bar.n)
            except GeneratorExit:  # the work was given up, and may start again under another bar
                bar.leave = False
                raise

    def batches(self, items: range) -> Iterator[range]:
        """Split items into the batches that the threads will take."""
        count = threads.available()
        rounds = max(1, math.ceil(len(items) / (self.batch * count)))
        size = max(1, math.ceil(len(items) / (rounds * count)))  # so the last round is full too
        return (items[start : start + size] for start in range(0, len(items), size))

    def steps(self, shard: Shard) -> Generator[float, None, None]:
        """Do the rest of a shard. Yields the items done, at points where it can be saved."""
        batches, compute = self.batches(shard.items[shard.done :]), self.computer(shard)
        with serial_blas():
            for items, piece in threads.stream(lambda items: (items, compute(items)), batches):
                self.absorb(shard, items, piece)
                shard.done += len(items)
                yield shard.done


def progress(label: str, total: float, initial: float = 0, unit: str = "stimuli") -> Any:
    from tqdm import tqdm

    return tqdm(
        desc=label, total=round(total), initial=round(initial), unit=f" {unit}", smoothing=0.05,
        mininterval=0.2 if sys.stderr.isatty() else 10, maxinterval=30,  # logs stay short
    )  # fmt: skip
