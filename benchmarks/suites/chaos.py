"""Submits jobs while runners, workers, the API and Redis are killed at random, then counts the damage."""

import random
import re
import threading
import time
from collections import Counter

from benchmarks.bench import Bench
from benchmarks.service import service
from tests.stack import Api, eventually, groups, same_partition
from viewfuse import Client

JOBS = 500
PARTS = ("runner", "runner", "worker", "api", "redis")


def kill_at_random(api: Api, done: threading.Event, kills: Counter[str], rng: random.Random) -> None:
    while not done.wait(rng.uniform(1, 4)):
        part = rng.choice(PARTS)
        getattr(api.parts, part)().kill()
        kills[part] += 1


def run(_: Bench) -> None:
    views, truth = groups(1500)
    with service() as running, Client(running.api.url) as client:
        api, dataset = running.api, client.upload(views)
        done, kills = threading.Event(), Counter[str]()
        killer = threading.Thread(target=kill_at_random, args=(api, done, kills, random.Random(0)))
        started = time.perf_counter()
        killer.start()
        try:
            accepted = []
            for seed in range(JOBS):
                accepted.append(client.submit(dataset, n_clusters=3, seed=seed).id)
                time.sleep(0.1)
        finally:
            done.set()
            killer.join()
        deadline = time.monotonic() + 180
        while (
            any(job.status in ("queued", "running") for job in client.jobs()) and time.monotonic() < deadline
        ):
            time.sleep(1)

        jobs = {job.id: job for job in client.jobs()}
        statuses = Counter(job.status for job in jobs.values())
        succeeded = [job for job in jobs.values() if job.status == "succeeded"]
        endings = sum(
            map(float, re.findall(r'viewfuse_ended_total\{action="fit".*\} (\S+)', api.get("/metrics").text))
        )
        print(
            f"{len(accepted)} jobs in {time.perf_counter() - started:.0f} s, under these kills: {dict(kills)}"
        )
        print(
            f"{dict(statuses)}; started more than once {sum(job.info['attempts'] > 1 for job in jobs.values())}"
        )
        print(f"lost {len(set(accepted) - set(jobs))}")
        print(f"duplicated {len(set(jobs) - set(accepted)) + max(0, int(endings) - len(jobs))}")
        print(f"stuck {statuses['queued'] + statuses['running']}")
        print(f"wrong labels {sum(not same_partition(job.labels, truth) for job in succeeded)}")
        eventually(
            lambda: (
                len(list((api.data_dir / "files").iterdir())) == len(succeeded) + len(list(client.datasets()))
            )
        )
        print("no folder of a dead attempt is left")
