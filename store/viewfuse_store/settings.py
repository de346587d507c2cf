"""Every setting. Each is read from the variable `VIEWFUSE_` + its name in capitals."""

import ipaddress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AnyHttpUrl, ByteSize, Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

GB = 10**9
# What is stored without a key, or with the operator's key, belongs to this owner.
DEFAULT_OWNER = "default"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VIEWFUSE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = 8000
    api_key: Annotated[str, Field(min_length=20)] | None = None
    webhook_allow: Annotated[list[AnyHttpUrl], NoDecode] = []
    log_level: str = "INFO"

    data_dir: Path = Path("viewfuse-data")
    redis_url: str | None = None
    bucket_url: str | None = None
    cache_bytes: ByteSize = ByteSize(20 * GB)
    retention_days: PositiveFloat | None = None
    leftover_seconds: PositiveFloat = 3600
    lease_seconds: PositiveFloat = 15
    gpu_min_samples: PositiveInt = 100_000

    # Each is worked out from the machine or its cgroup when left unset.
    cores: PositiveInt | None = None
    concurrency: PositiveInt | None = None
    job_memory: ByteSize | None = None

    max_upload_bytes: ByteSize = ByteSize(50 * GB)
    max_json_bytes: ByteSize = ByteSize(GB // 4)
    max_unpacked_bytes: ByteSize = ByteSize(50 * GB)
    max_rows: PositiveInt = 200_000_000
    max_columns: PositiveInt = 5_000_000
    max_views: PositiveInt = 500
    max_stored_bytes: ByteSize = ByteSize(1000 * GB)
    max_queued: PositiveInt = 10_000

    @field_validator("webhook_allow", mode="before")
    @classmethod
    def _split_on_commas(cls, value: str | list[str]) -> list[str]:
        return [url.strip() for url in value.split(",")] if isinstance(value, str) else value

    @field_validator("redis_url")
    @classmethod
    def _require_private_redis(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme != "unix" and not (parts.scheme in ("redis", "rediss") and parts.password):
            raise ValueError("give a socket (unix:///path) or a password (redis://:PASSWORD@host:6379/0)")
        return url


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
