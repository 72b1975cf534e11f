"""A week on call: a person and an agent, over HTTP."""

from datetime import UTC, datetime, timedelta

from tests.support.calls import connected

MONDAY = (datetime.now(UTC) - timedelta(days=8)).replace(hour=0, minute=0, second=0, microsecond=0)


def at(day, clock):
    return f"{MONDAY + timedelta(days=day):%Y-%m-%d}T{clock}:00Z"


async def test_a_week_on_call(installation):
    url = installation.serve().url
    async with (
        connected(url, auth=installation.token("on-call")) as person,
        connected(url, auth=installation.token("triage-agent")) as agent,
    ):
        assert await agent.found(status="open") == []
        id = await agent.incident("Checkout times out", severity="sev2", started_at=at(0, "03:00"), dedup_key="co")
        assert await person.incident("Checkout is slow", severity="sev1", dedup_key="co") == id
        twin = await person.open_incident(title="Checkout page timing out", started_at=at(0, "03:05"))
        assert twin["similar"][0]["id"] == id
        await person.update_incident(id=twin["id"], duplicate_of=id)
        await person.update_incident(id=id, commander="me", status="investigating")
        await agent.add_note(id=id, text="The pool is exhausted", kind="hypothesis", at=at(0, "03:20"))
        await person.update_incident(id=id, status="mitigated", at=at(0, "03:30"))
        await agent.resolve_incident(id=id, cause="Traffic", at=at(0, "04:00"))
        await person.update_incident(id=id, status="investigating", at=at(0, "05:00"))
        await person.resolve_incident(id=id, cause="A connection leak", fix="Rolled back", at=at(0, "06:00"))

        assert (
            "The pool is exhausted"
            in (await agent.client.get_prompt("postmortem", {"id": id})).messages[0].content.text
        )
        await agent.save_postmortem(id=id, markdown="# Draft")
        await person.save_postmortem(id=id, markdown="# Reviewed", expected_revision=1, final=True)
        await agent.save_follow_up(id=id, title="Test for leaks", owner="on-call", due=at(3, "00:00"))
        done = await agent.save_follow_up(id=id, title="Alert on the pool", due=at(2, "00:00"))
        await person.save_follow_up(id=done["id"], status="done")

        again = await agent.open_incident(title="Checkout times out for some", started_at=at(4, "10:00"))
        assert [row["fix"] for row in again["similar"]] == ["Rolled back"]
        await agent.resolve_incident(id=again["id"], cause="The leak again", at=at(4, "11:00"))
        left = await agent.incident("Emails are late", started_at=at(6, "22:00"))
        handover = (await person.client.get_prompt("handover", {"since": "7d"})).messages[0].content.text
        assert f'"open":[{{"id":"{left}"' in handover
        assert '"overdue_follow_ups":[{"id":"FU-1"' in handover

        record = await person.get_incident(id=id)
        assert (record["commander"], record["postmortem"]) == ("on-call", {"revision": 2, "final": True})
        assert {entry["actor"] for entry in record["timeline"]} == {"on-call", "triage-agent"}
        figures = await person.incident_stats()
        assert (figures["by_severity"], figures["excluded"]) == ({"sev1": 1, "sev3": 2}, {"duplicate": 1})
        assert figures["minutes_to_mitigate"]["median"] == 30
        assert figures["minutes_to_resolve"] == {"n": 2, "median": 120, "p90": 168, "mean": 120}
