"""Similar incidents without the model, and what their rows say."""

import pytest

from tests.memory.conftest import resolved
from tests.support.databases import sqlite_only
from tests.support.history import seed

BOILERPLATE = (
    "Our engineering team continues to investigate. We will provide an update by Thursday with current details. "
    "We apologize to all who are affected by the disruption. Diagnosis: none at this time. Workaround: none yet. "
)


@sqlite_only
async def test_a_summary_of_boilerplate_does_not_drown_the_title(tools):
    wanted = await tools.incident("Spanner backups stall", summary="Since noon")
    await tools.incident("Stall in invoice mailing", summary=BOILERPLATE * 3)
    opened = await tools.open_incident(title="Spanner backups stall again in Tokyo", summary=BOILERPLATE * 3)
    assert opened["similar"][0]["id"] == wanted
    assert (await tools.found(similar_to=opened["id"]))[0] == wanted


@sqlite_only
@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Se llenó el disco de la base de datos", "Se averió la nevera de la oficina"),
        ("메일 서버의 디스크가 가득 참", "주차장 차단기가 고장"),
        ("メールの送信が遅れている", "エアコンの水が漏れている"),
    ],
)
async def test_the_small_words_of_other_languages_make_nothing_alike(tools, stored, asked):
    id = await tools.incident(stored)
    assert (await tools.found(similar_to=asked), await tools.found(similar_to=stored)) == ([], [id])


@sqlite_only
async def test_a_vague_title_finds_nothing(tools):
    await resolved(tools, "Kafka lag", "Something broke the broker, and things went wrong")
    assert await tools.found(similar_to="Something is wrong") == []


async def test_the_same_service_and_a_recorded_cause_count_in_favour(tools):
    same_service = await tools.incident("Queue backlog", services=["Mail"], summary="x")
    explained = await resolved(tools, "Queue backlog", "x", services=["video"])
    latest = await tools.incident("Queue backlog", services=["search"], summary="x")
    opened = await tools.open_incident(title="Queue backlog", services=["mail"])
    assert [row["id"] for row in opened["similar"]] == [same_service, explained, latest]


@sqlite_only
async def test_an_open_finds_the_explained_namesake_behind_many_others(tools, settings):
    explained = await resolved(tools, "Disk full", "Logs were not rotated")
    seed(settings, ["Disk full"] * 60)
    assert (await tools.open_incident(title="Disk full", dedup_key="new"))["similar"][0]["id"] == explained


async def test_a_row_has_its_times_and_its_most_urgent_open_follow_ups(tools):
    first = await resolved(tools, "Redis evicts sessions", "maxmemory too low")
    merged = await tools.incident("Logins dropped")
    for title, due in {"Later": "2099-01-01", "Undated": None, "Last": None, "Overdue": "2020-01-01"}.items():
        await tools.save_follow_up(id=merged if title == "Later" else first, title=title, due=due)
    await tools.save_follow_up(id=first, title="Done", status="done", due="2019-01-01")
    await tools.update_incident(id=merged, duplicate_of=first)
    [row] = (await tools.search_incidents(similar_to="redis evicts sessions"))["incidents"]
    assert "times" not in row
    listed = (await tools.list_follow_ups(id=first))["follow_ups"][:3]
    assert all(item.items() <= full.items() for item, full in zip(row["open_follow_ups"], listed, strict=True))
    assert [item["title"] for item in row["open_follow_ups"]] == ["Overdue", "Later", "Undated"]

    second = await resolved(tools, "Carts vanish", "Maxmemory was too low.")
    await tools.update_incident(id=await tools.incident("Baskets empty"), recurrence_of=second)
    assert (await tools.open_incident(title="Sessions evicted from Redis"))["similar"][0]["times"] == 3
    await tools.update_incident(id=second, cause="A bad deploy")
    rows = (await tools.search_incidents(similar_to="redis evicts sessions", status="resolved"))["incidents"]
    assert [row.get("times") for row in rows] == [None]


async def test_a_row_leaves_out_the_follow_ups_of_a_merged_drill_as_the_list_does(tools):
    real = await tools.incident("Redis evicts sessions")
    drill = await tools.incident("Cache failover practice", drill=True)
    await tools.save_follow_up(id=real, title="Raise maxmemory")
    await tools.save_follow_up(id=drill, title="Book the next practice")
    await tools.update_incident(id=drill, duplicate_of=real)
    [row] = (await tools.search_incidents(similar_to="redis evicts sessions"))["incidents"]
    listed = (await tools.list_follow_ups(id=real))["follow_ups"]
    for items in (row["open_follow_ups"], listed):
        assert [item["title"] for item in items] == ["Raise maxmemory"]
