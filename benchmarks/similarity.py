"""Precision at 5 of similar incidents. Relevant means a common product, and an empty slot is a miss."""

import asyncio
import json
import logging
import tempfile
from pathlib import Path
from typing import NamedTuple

from fastmcp import Client

from incident_log import Settings, create_server
from tests.support.outside import ROOT

DATA = ROOT.parent / "shared" / "data"


class Case(NamedTuple):
    title: str
    updates: list[str]
    # Never stored.
    products: set[str]


def _google() -> list[Case]:
    return [
        Case(
            record["external_desc"],
            [update["text"] for update in reversed(record["updates"])],
            {product["id"] for product in record["affected_products"]},
        )
        for record in reversed(json.loads((DATA / "google-cloud.json").read_bytes()))
    ]


def _github() -> list[Case]:
    records = map(json.loads, (DATA / "github-2022-2026.jsonl").read_bytes().splitlines())
    return [
        Case(record["title"], [update["message"] for update in record["updates"]], set(record["components"]))
        for record in records
        if record.get("components")
    ]


async def _precision(cases: list[Case], folder: Path) -> tuple[float, float, float]:
    async with Client(create_server(Settings(data_dir=folder, rate_limit="1000000/minute"))) as client:
        stored, at_opening = {}, 0
        for number, case in enumerate(cases):
            opened = await client.call_tool("open_incident", {"title": case.title[:500], "dedup_key": str(number)})
            stored[id := opened.structured_content["id"]] = case
            at_opening += sum(
                bool(stored[row["id"]].products & case.products) for row in opened.structured_content["similar"]
            )
            for text in filter(str.strip, case.updates):
                await client.call_tool("add_note", {"id": id, "text": text[:20_000]})

        async def hits(id: str, asked: str) -> int:
            found = (await client.call_tool("search_incidents", {"similar_to": asked, "limit": 6})).structured_content
            others = [row["id"] for row in found["incidents"] if row["id"] != id][:5]
            return sum(bool(stored[other].products & stored[id].products) for other in others)

        by_handle = sum([await hits(id, id) for id in stored])
        by_title = sum([await hits(id, case.title) for id, case in stored.items()])
    return by_handle / (5 * len(cases)), by_title / (5 * len(cases)), at_opening / (3 * len(cases))


def score() -> None:
    if not DATA.is_dir():
        print("Skipped: it needs ../shared/data.")
        return
    logging.getLogger("incident_log").setLevel(logging.WARNING)
    for name, cases in (("Google Cloud", _google()), ("GitHub", _github())):
        with tempfile.TemporaryDirectory() as folder:
            by_handle, by_title, at_opening = asyncio.run(_precision(cases, Path(folder)))
        print(f"{name}, {len(cases)} incidents: {by_handle:.3f} by handle, {by_title:.3f} by title")
        print(f"  Of the three slots at opening, when only earlier incidents are there: {at_opening:.3f}")
