"""Prometheus metrics, from the counters that `transitions.lua` keeps."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from viewfuse_store import presence
from viewfuse_store.record import QUEUES
from viewfuse_store.records import Records

# Bucket i counts times up to 4**i milliseconds; the last bound shown is 4.7 hours.
BOUNDS = [str(4**power / 1000) for power in range(13)]
ALL_BUCKETS = 32


@dataclass(frozen=True)
class _Snapshot:
    depths: dict[str, int]
    stats: dict[str, int]
    workers: list[presence.Worker]

    def collect(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily("viewfuse_queue_depth", "Tasks that can start.", labels=["queue"])
        slots = GaugeMetricFamily("viewfuse_worker_slots", "Warm worker slots.", labels=["queue"])
        lost = CounterMetricFamily("viewfuse_lost_attempts", "Attempts whose process died.", labels=["queue"])
        for queue in QUEUES:
            depth.add_metric([queue], self.depths.get(queue, 0))
            slots.add_metric([queue], sum(worker.queue == queue for worker in self.workers))
            lost.add_metric([queue], self.stats.get(f"lost:{queue}", 0))
        ended = CounterMetricFamily(
            "viewfuse_ended", "Tasks that ended.", labels=["action", "status", "code"]
        )
        for field, count in self.stats.items():
            if field.startswith("ended:"):
                ended.add_metric(field.split(":")[1:], count)
        yield from (depth, slots, lost, ended)
        yield self._histogram("wait", "From submission to the first start.")
        yield self._histogram("run", "From the last start to the end.")

    def _histogram(self, name: str, meaning: str) -> Metric:
        family = HistogramMetricFamily(f"viewfuse_{name}_seconds", meaning, labels=["queue"])
        for queue in QUEUES:
            counts = list(accumulate(self.stats.get(f"{name}:{queue}:{i}", 0) for i in range(ALL_BUCKETS)))
            buckets = [*zip(BOUNDS, counts, strict=False), ("+Inf", counts[-1])]
            family.add_metric([queue], buckets, self.stats.get(f"{name}:{queue}:sum", 0) / 1000)
        return family


async def render(records: Records) -> str:
    counters = await records.counters("depth"), await records.counters("stats")
    return generate_latest(_Snapshot(*counters, await presence.alive(records.redis))).decode()
