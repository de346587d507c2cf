"""Folders of files that are written once and never changed, in a directory or an S3-compatible bucket.

Nothing reads a folder until a record names it, and no record names one before `publish` has returned.
"""

import errno
import io
import os
import shutil
import tempfile
from collections.abc import Hashable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import obstore
import obstore.store
import orjson

from viewfuse_store.settings import Settings

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class Files(Hashable, Protocol):
    def stage(self, folder: str) -> Path:
        """A new local directory in which to write the folder's files."""

    def publish(self, folder: str, durable: bool = True) -> int:
        """Make the staged files readable by all, and give their size. `durable` waits for the disk."""

    def local(self, folder: str) -> Path:
        """A local directory with the folder's files. Open them at once: a cached copy may be evicted."""

    def open(self, folder: str, name: str) -> BinaryIO: ...

    def discard(self, folder: str) -> None: ...


def connect(settings: Settings) -> Files:
    if settings.bucket_url:
        return Bucket(settings.bucket_url, settings.data_dir / "cache", settings.cache_bytes)
    return Directory(settings.data_dir / "files")


def read_document(files: Files, folder: str, name: str) -> dict[str, Any]:
    """What a worker wrote with `Task.write_document`."""
    with files.open(folder, f"{name}.json") as file:
        return orjson.loads(file.read())["value"]


class Directory:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def stage(self, folder: str) -> Path:
        (self._root / folder).mkdir(parents=True)
        return self._root / folder

    def publish(self, folder: str, durable: bool = True) -> int:
        path = self._root / folder
        for entry in [*path.iterdir(), path, self._root] if durable else []:
            descriptor = os.open(entry, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return _size(path)

    def local(self, folder: str) -> Path:
        return self._root / folder

    def open(self, folder: str, name: str) -> BinaryIO:
        return (self._root / folder / name).open("rb")

    def discard(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / folder)


class _Object(io.RawIOBase):
    """obstore's reader lacks parts of Python's file interface that pyarrow needs."""

    def __init__(self, reader: "obstore.ReadableFile") -> None:
        self._reader = reader

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._reader.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        content = self._reader.read(min(len(buffer), self._reader.size - self._reader.tell()))
        buffer[: len(content)] = memoryview(content)
        return len(content)


class Bucket:
    """Keeps the folders last used in a local cache. Credentials come from the `AWS_*` variables."""

    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        self._store = obstore.store.from_url(
            url,
            # Plain HTTP is used only if AWS_ENDPOINT says http://.
            client_options={
                "allow_http": True,
                "timeout": timedelta(hours=1),
                "read_timeout": timedelta(seconds=30),
            },
            retry_config={"retry_timeout": timedelta(seconds=20)},
        )
        self._cache = cache.resolve()
        self._cache_bytes = cache_bytes

    def stage(self, folder: str) -> Path:
        self._staged(folder).mkdir()
        return self._staged(folder)

    def publish(self, folder: str, durable: bool = True) -> int:
        staged = self._staged(folder)
        for file in staged.iterdir():
            self._store.put(f"{folder}/{file.name}", file, max_concurrency=4)
        size = _size(staged)
        shutil.rmtree(staged)
        return size

    def local(self, folder: str) -> Path:
        cached = self._cache / folder
        if not cached.exists():
            self._download(folder, cached)
        cached.touch()
        return cached

    def open(self, folder: str, name: str) -> BinaryIO:
        return io.BufferedReader(_Object(obstore.open_reader(self._store, f"{folder}/{name}")))

    def discard(self, folder: str) -> None:
        for path in (self._staged(folder), self._cache / folder):
            shutil.rmtree(path, ignore_errors=True)
        if keys := [item["path"] for item in self._store.list(folder).collect()]:
            self._store.delete(keys)

    def _staged(self, folder: str) -> Path:
        return Path(tempfile.gettempdir()) / folder

    def _download(self, folder: str, cached: Path) -> None:
        items = self._store.list(folder).collect()
        self._make_room(sum(item["size"] for item in items))
        with tempfile.TemporaryDirectory() as partial:
            for item in items:
                with (Path(partial) / Path(item["path"]).name).open("wb") as file:
                    file.writelines(self._store.get(item["path"]).stream())
            try:
                Path(partial).rename(cached)
            except OSError:
                if not cached.exists():  # else another process fetched it first
                    raise

    def _make_room(self, needed: int) -> None:
        self._cache.mkdir(parents=True, exist_ok=True)
        entries = []
        for path in self._cache.iterdir():
            with suppress(FileNotFoundError):
                entries.append((path.stat().st_mtime, _size(path), path))
        for _, size, path in sorted(entries, reverse=True):
            needed += size
            if needed > self._cache_bytes:
                # Renamed first, so that nobody finds half of a folder.
                with tempfile.TemporaryDirectory() as doomed, suppress(FileNotFoundError):
                    path.rename(Path(doomed) / path.name)


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())
