"""Status reads and the API's memory while 500 clients long-poll, 1 GB is uploaded and a long fit runs."""

import asyncio
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.bench import Bench
from benchmarks.interfaces import WAIT
from benchmarks.service import service
from tests.stack import Api, body

CLIENTS = 500
POLL_SECONDS = 5


async def long_poll(port: int, job: str, start_after: float, done: threading.Event) -> int:
    """On a bare socket, so that the clients themselves take next to none of the machine."""
    await asyncio.sleep(start_after)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    replies = 0
    while not done.is_set():
        writer.write(
            f"GET /v1/jobs/{job} HTTP/1.1\r\nHost: localhost\r\nPrefer: wait={POLL_SECONDS}\r\n\r\n".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        if not head.startswith("HTTP/1.1 200"):
            raise RuntimeError(head)
        await reader.readexactly(int(head.split("content-length: ")[1].split()[0]))
        replies += 1
    writer.close()
    return replies


async def crowd(port: int, job: str, done: threading.Event) -> int:
    polls = (long_poll(port, job, POLL_SECONDS * number / CLIENTS, done) for number in range(CLIENTS))
    return sum(await asyncio.gather(*polls))


def upload_a_gigabyte(url: str, content: io.BytesIO) -> float:
    started = time.perf_counter()
    with Api(url) as api:
        body(api.post("/v1/datasets", files={"big": ("big.npy", content)}, headers=WAIT), 201)
    return time.perf_counter() - started


def run(_: Bench) -> None:
    content = io.BytesIO()
    np.save(content, np.random.default_rng(0).random((2_500_000, 100), np.float32))
    with service() as running, ThreadPoolExecutor(2) as pool:
        api = running.api
        job, done, process = api.submit_endless(), threading.Event(), api.parts.api()
        polling = pool.submit(asyncio.run, crowd(api.base_url.port, job, done))
        times, peak = [], 0
        try:
            time.sleep(POLL_SECONDS)
            uploading = pool.submit(upload_a_gigabyte, api.url, content)
            while not uploading.done():
                started = time.perf_counter()
                status = api.read(f"jobs/{job}")["status"]
                times.append(time.perf_counter() - started)
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.01)
        finally:
            done.set()
        median, p99 = np.percentile(times, [50, 99]) * 1000
        print(
            f"{polling.result()} long polls answered; upload and parse {uploading.result():.1f} s; the fit is {status}"
        )
        print(
            f"{len(times)} status reads: median {median:.1f} ms, p99 {p99:.1f} ms; API peak {peak / 1e6:.0f} MB"
        )
