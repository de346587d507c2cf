"""Commands that manage API keys. They go to Redis, so a running service obeys them at once."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from viewfuse_service.command.serving import DataDir, load_settings, with_running_redis

T = TypeVar("T")

app = typer.Typer(help="Add, list and revoke API keys.", no_args_is_help=True)


@app.command()
def add(
    owner: Annotated[str, typer.Argument(help="The team whose data the key sees.")],
    name: Annotated[str, typer.Option(help="What this key is for.")] = "",
    admin: Annotated[bool, typer.Option("--admin", help="Let it see every owner's data.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from pydantic import ValidationError

    from viewfuse_store import keys

    try:
        typer.echo(_in_redis(data_dir, lambda redis: keys.add(redis, owner, name, admin)))
    except ValidationError:
        raise SystemExit(
            "An owner's name has up to 64 letters, digits, dots, dashes and underscores."
        ) from None


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Show each key's id, owner, role and name."""
    from viewfuse_store import keys

    for key in _in_redis(data_dir, keys.listed):
        role = "revoked" if key.revoked else "admin" if key.admin else "member"
        typer.echo(f"{key.id}  {key.created_at:%Y-%m-%d}  {role:8} {key.owner}  {key.name}")


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="As `keys list` shows it.")], data_dir: DataDir = None
) -> None:
    """Stop a key from working. Its owner's data stays."""
    from viewfuse_store import keys

    if not _in_redis(data_dir, lambda redis: keys.revoke(redis, key_id)):
        raise SystemExit("There is no key with that id. `viewfuse keys list` shows them.")


def _in_redis(data_dir: Path | None, call: Callable[[Any], Awaitable[T]]) -> T:
    import asyncio

    from redis import RedisError

    from viewfuse_service.launch import embedded_redis
    from viewfuse_store import records

    with embedded_redis.provided(with_running_redis(load_settings(data_dir=data_dir))) as (settings, _):

        async def connected() -> T:
            async with records.connect(settings) as redis:
                return await call(redis)

        try:
            return asyncio.run(connected())
        except RedisError as error:
            raise SystemExit(f"Cannot reach Redis: {error}") from None
