"""The key-value store for issuer keys and logins: files in the data folder, or Redis for replicas."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from key_value.aio.protocols import AsyncKeyValue


def open_cache(data_dir: Path, redis_url: str | None = None) -> "AsyncKeyValue":
    if redis_url:
        from key_value.aio.stores.redis import RedisStore
        from redis.asyncio import Redis

        client = Redis.from_url(redis_url, decode_responses=True, socket_timeout=1, socket_connect_timeout=1)
        return RedisStore(client=client)
    from key_value.aio.stores.filetree import FileTreeStore, FileTreeV1KeySanitizationStrategy

    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder := data_dir / "cache").mkdir(mode=0o700, exist_ok=True)
    return FileTreeStore(data_directory=folder, key_sanitization_strategy=FileTreeV1KeySanitizationStrategy(folder))
