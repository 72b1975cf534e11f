"""Stock parts: three plain mounts, JWTVerifier, the stock middleware and the async ORM. textbook PORT FOLDER"""

import asyncio
import itertools
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fastmcp import FastMCP
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.server.middleware.error_handling import ErrorHandlingMiddleware
from fastmcp.server.middleware.rate_limiting import RateLimitingMiddleware
from fastmcp.server.middleware.timing import TimingMiddleware
from sqlalchemy import select
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from benchmarks.corpus import invented

port, folder = int(sys.argv[1]), Path(sys.argv[2])
engine = create_async_engine(f"sqlite+aiosqlite:///{folder}/textbook.db")
sessions = async_sessionmaker(engine, expire_on_commit=False)
searching, opening, resolving = FastMCP("search"), FastMCP("open"), FastMCP("resolve")


class Base(DeclarativeBase):
    pass


class Incident(Base):
    __tablename__ = "incidents"
    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    severity: Mapped[str] = mapped_column(default="sev3")
    status: Mapped[str] = mapped_column(default="new")
    started_at: Mapped[datetime] = mapped_column(default=lambda: datetime.now(UTC))
    service: Mapped[str | None]
    cause: Mapped[str | None]
    fix: Mapped[str | None]


@searching.tool
async def search_incidents(query: str) -> dict[str, Any]:
    async with sessions() as session:
        found = await session.scalars(select(Incident).where(Incident.title.contains(query)).limit(10))
        return {"incidents": [{name: getattr(row, name) for name in Incident.__annotations__} for row in found]}


@opening.tool
async def open_incident(title: str) -> dict[str, Any]:
    async with sessions.begin() as session:
        session.add(incident := Incident(title=title))
    return {"id": f"INC-{incident.id}", "created": True}


@resolving.tool
async def resolve_incident(id: int, cause: str) -> dict[str, Any]:
    async with sessions.begin() as session:
        incident = await session.get_one(Incident, id)
        incident.status, incident.cause = "resolved", cause
    return {"id": id}


async def main() -> None:
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    async with sessions.begin() as session:
        session.add_all(Incident(**fields) for fields in itertools.islice(invented(1), 1_000))
    verifier = JWTVerifier(public_key=(folder / "public.pem").read_text(), issuer="bench", audience="bench")
    layers = [ErrorHandlingMiddleware(), RateLimitingMiddleware(max_requests_per_second=10**6), TimingMiddleware()]
    root = FastMCP("textbook", auth=verifier, middleware=layers)
    for server in (searching, opening, resolving):
        root.mount(server)
    options = {"stateless_http": True, "json_response": True, "uvicorn_config": {"access_log": False}}
    await root.run_http_async(show_banner=False, host="127.0.0.1", port=port, **options)


asyncio.run(main())
