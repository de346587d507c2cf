"""API keys. Only their SHA-256 is stored: they are long and random, so a slow hash would add nothing."""

import hashlib
import hmac
import secrets
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

KEY = "vf:keys"


class ApiKey(BaseModel):
    id: str
    owner: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")
    name: str
    admin: bool
    digest: str
    created_at: datetime
    # Revoked keys stay, so that revoking the last one never opens the service to all.
    revoked: bool = False


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


async def add(redis: Any, owner: str, name: str, admin: bool) -> str:
    """Gives the key itself, which cannot be read again."""
    key_id = secrets.token_hex(6)
    secret = f"vf_{key_id}_{secrets.token_hex(24)}"
    key = ApiKey(
        id=key_id, owner=owner, name=name, admin=admin, digest=digest(secret), created_at=datetime.now(UTC)
    )
    await redis.hset(KEY, key_id, key.model_dump_json())
    return secret


async def revoke(redis: Any, key_id: str) -> bool:
    if key := await _get(redis, key_id):
        await redis.hset(KEY, key_id, key.model_copy(update={"revoked": True}).model_dump_json())
    return key is not None


async def listed(redis: Any) -> list[ApiKey]:
    return sorted(map(ApiKey.model_validate_json, await redis.hvals(KEY)), key=lambda key: key.created_at)


async def exist(redis: Any) -> bool:
    return bool(await redis.exists(KEY))


async def verify(redis: Any, secret: str) -> ApiKey | None:
    key = await _get(redis, secret.removeprefix("vf_").partition("_")[0])
    return key if key and hmac.compare_digest(key.digest, digest(secret)) and not key.revoked else None


async def _get(redis: Any, key_id: str) -> ApiKey | None:
    entry = await redis.hget(KEY, key_id)
    return ApiKey.model_validate_json(entry) if entry else None
