"""Writes a request's data to a folder, unparsed, for a worker to read."""

import hashlib
import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from viewfuse_service.context import Context
from viewfuse_service.problems import Problem
from viewfuse_store.record import Queue, new_id
from viewfuse_store.records import Refused

BLOCK_BYTES = 1 << 20
MAX_FILES = 2_000
MAX_FIELD_BYTES = 32 << 20
# Larger data is parsed on the `ingest` queue, where it keeps no predict waiting.
QUICK_BYTES = 500_000

StoredFile = dict[str, Any]


class _Parser(MultiPartParser):
    # With Starlette's 1 MiB, a request of many small files could hold gigabytes.
    spool_max_size = 32 << 10


class Inbox:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._renewed = time.monotonic()
        self._count = 0
        self.folder = new_id("files")
        self.size = 0

    async def receive_data(self) -> dict[str, Any]:
        """Store a multipart or JSON body, and give the spec by which a worker reads it."""
        request = self._context.request
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == "application/json":
            return {"body": await self.write(request.stream())}
        if media_type != "multipart/form-data":
            detail = (
                "Send files as multipart/form-data, or JSON with the header Content-Type: application/json."
            )
            raise Problem(415, "unsupported_media_type", detail)
        limits = {"max_files": MAX_FILES, "max_fields": 2, "max_part_size": MAX_FIELD_BYTES}
        try:
            form = await _Parser(request.headers, self._alive(request.stream()), **limits).parse()  # type: ignore[arg-type]
        except MultiPartException as error:
            detail = f"{error.message} Each view is a file part; the only other part is `options`."
            raise Problem(422, "invalid_multipart", detail) from None
        try:
            return await self._store_parts(form.multi_items())
        finally:
            await form.close()

    async def write(self, content: AsyncIterable[bytes] | bytes) -> StoredFile:
        if self._count == 0:
            self._directory = self._context.backend.files.stage(self.folder)
        key, digest, size, block = str(self._count), hashlib.sha256(), 0, bytearray()
        self._count += 1
        with (self._directory / key).open("wb") as file:

            def flush() -> None:
                digest.update(block)
                file.write(block)
                block.clear()

            async for chunk in self._alive(_once(content) if isinstance(content, bytes) else content):
                block += chunk
                size += len(chunk)
                if len(block) >= BLOCK_BYTES:
                    await run_in_threadpool(flush)
            flush()
        self.size += size
        return {"folder": self.folder, "key": key, "size": size, "sha256": digest.hexdigest()}

    async def publish(self, durable: bool = True) -> dict[str, Any]:
        """Gives the fields that hand the folder to a record."""
        await run_in_threadpool(self._context.backend.files.publish, self.folder, durable)
        return {"inbox": self.folder, "inbox_bytes": self.size, "durable": durable}

    async def _store_parts(self, items: list[tuple[str, UploadFile | str]]) -> dict[str, Any]:
        options, parts = None, []
        for name, value in items:
            if name == "options" and options is None:
                options = await self.write(value.encode() if isinstance(value, str) else _blocks(value))
            elif name == "options" or isinstance(value, str):
                detail = (
                    f"Send one `options` part, and each view as a file part (with curl, -F {name}=@FILE)."
                )
                raise Problem(422, "invalid_multipart", detail, parameter=name)
            else:
                parts.append(
                    await self.write(_blocks(value)) | {"name": name, "filename": value.filename or name}
                )
        if not parts:
            raise Problem(422, "invalid_multipart", "The request has no file part. Send one for each view.")
        if options and options["size"] > (limit := self._context.backend.settings.max_json_bytes):
            raise Problem(
                413, "too_large", f"`options` may have at most {limit:,} bytes.", parameter="options"
            )
        return {"parts": parts, "options": options}

    async def _alive(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """Keeps the sweep of dead uploads away while bytes are still arriving."""
        backend = self._context.backend
        async for chunk in chunks:
            if time.monotonic() - self._renewed > backend.settings.leftover_seconds / 4:
                self._renewed = time.monotonic()
                await backend.records.reserve(self.folder, backend.settings.leftover_seconds, again=True)
            yield chunk


@asynccontextmanager
async def opened(context: Context, counts_as_stored: bool = True) -> AsyncIterator[Inbox]:
    """Submit the record inside the block. If none takes the folder, it is swept."""
    backend, inbox = context.backend, Inbox(context)
    if counts_as_stored:
        used = (await backend.records.counters("usage")).get(context.caller.owner, 0)
        if used + int(context.request.headers.get("content-length", 0)) > backend.settings.max_stored_bytes:
            raise context.explain(Refused("storage_quota", ""))
    await backend.records.reserve(inbox.folder, backend.settings.leftover_seconds)
    try:
        yield inbox
    finally:
        await backend.records.reserve(inbox.folder, 0, again=True)


def queue_for(size: int) -> Queue:
    return "quick" if size <= QUICK_BYTES else "ingest"


def data_hash(spec: dict[str, Any]) -> str:
    """Of what was sent, wherever it is stored."""
    files = [spec.get("body"), spec.get("options"), *spec.get("parts", ())]
    sent = [file and [file.get("name"), file.get("filename"), file["sha256"]] for file in files]
    return hashlib.sha256(orjson.dumps(sent)).hexdigest()


async def _once(content: bytes) -> AsyncIterator[bytes]:
    yield content


async def _blocks(file: UploadFile) -> AsyncIterator[bytes]:
    while block := await file.read(BLOCK_BYTES):
        yield block
