"""Stored vectors: who makes them, and how they follow the text."""

import asyncio
import contextlib
import shutil
import subprocess
import sys
import threading

import pytest

from incident_log.app.embedding import files
from incident_log.app.embedding.embedder import Embedder
from incident_log.app.store.queries.memory import vector_queue, vectors
from incident_log.app.usecases.log import Log
from tests.memory.conftest import eventually
from tests.support.calls import connected, variant
from tests.support.databases import sqlite_only
from tests.support.history import OPERATOR, seed

TITLES = [f"Shard {number} lost its leader" for number in range(60)]


async def test_replicas_embed_each_text_once(settings, with_model, embedded, waiting):
    seed(settings, TITLES)
    replicas = [variant(settings, embedding_model=files.DEFAULT_MODEL) for _ in range(2)]
    async with connected(replicas[0]), connected(replicas[1]):
        await eventually(lambda: not waiting())
    assert sorted(embedded) == sorted(TITLES)


@sqlite_only
async def test_a_note_embeds_only_the_passage_that_it_changes(semantic, embedded, waiting):
    id = await semantic.incident("Emails delayed", summary="The relay is slow to accept anything. " + "word " * 60)
    await eventually(lambda: not waiting())
    embedded.clear()
    await semantic.add_note(id=id, text="Restarted the relay")
    await semantic.update_incident(id=id, severity="sev1")
    await eventually(lambda: not waiting())
    assert embedded == ["Restarted the relay"]


def test_index_embeds_all_and_takes_over_from_a_killed_process(cli, settings, with_model, waiting, clock):
    seed(settings, ["Emails delayed", *TITLES])
    with contextlib.closing(Log(settings)) as log, log.store.writing(OPERATOR) as tx:
        vector_queue.claim(tx, 16)
    clock(seconds=11)
    done = cli("index")
    assert (done.code, waiting()) == (0, 0)
    assert "61 incidents" in done.out
    assert [row["id"] for row in cli.json("open", "Mail not arriving")["similar"]] == ["INC-1"]


@sqlite_only
def test_a_command_finds_what_was_just_written_and_stores_its_vectors(cli, with_model, waiting):
    cli("open", "Checkout 500s")
    cli("resolve", "INC-1", "--cause", "Ran out of database connections")
    assert waiting() == 1
    assert [row["id"] for row in cli.json("open", "DB refusing new sessions")["similar"]] == ["INC-1"]
    assert waiting() == 0


async def test_a_running_server_follows_redact_and_purge(semantic, cli, waiting):
    redacted, purged = await semantic.incident("Emails delayed"), await semantic.incident("TLS certificate expired")
    await eventually(lambda: not waiting())
    assert await semantic.found(similar_to="Mail not arriving") == [redacted]
    assert await semantic.found(similar_to="SSL cert lapsed") == [purged]
    assert cli("redact", redacted, stdin="Emails delayed").code == cli("purge", purged).code == 0
    for _ in ("before they are stored again", "and after"):
        assert await semantic.found(similar_to="Mail not arriving") == []
        assert await semantic.found(similar_to="SSL cert lapsed") == []
        await eventually(lambda: not waiting())


async def test_vectors_of_text_that_was_redacted_meanwhile_are_not_stored(tools, cli, settings, model, waiting):
    id = await tools.incident("Password hunter2 leaked")
    with contextlib.closing(Log(settings)) as log:
        with log.store.reading(OPERATOR) as tx:
            jobs = vectors.jobs(tx, model.id, vector_queue.visible(tx, model.id, 9))
        made = await Embedder(model).embed(jobs)
        assert cli("redact", id, stdin="hunter2").code == 0
        with log.store.writing(OPERATOR) as tx:
            vectors.save(tx, model.id, made)
            assert vectors.of_incidents(tx, model.id, [1]) == {}
    assert (len(made), waiting()) == (1, 1)


@sqlite_only
def test_a_restore_has_no_vectors_in_its_file_and_gains_them(cli, with_model, tmp_path, monkeypatch):
    cli("open", "Emails delayed")
    (file := tmp_path / "export.jsonl").write_text(cli("export").out)
    assert "vector" not in file.read_text()
    monkeypatch.setenv("INCIDENTS_DATA_DIR", str(tmp_path / "restored"))
    assert cli("import", file).code == 0
    assert [row["id"] for row in cli.json("open", "Mail not arriving")["similar"]] == ["INC-1"]


async def test_another_model_makes_them_again(tools, cli, settings, with_model, waiting, tmp_path):
    found = files.find(files.DEFAULT_MODEL)
    (folder := tmp_path / "model").mkdir()
    shutil.copy(found.weights, folder / "model.onnx")
    (folder / "tokenizer.json").write_bytes(found.tokenizer.read_bytes() + b"\n")
    id = await tools.incident("Emails delayed")
    assert (cli("index").code, waiting()) == (0, 0)
    async with connected(variant(settings, embedding_model=str(folder))) as other:
        assert await other.found(similar_to="Mail not arriving") == [id]
        await eventually(lambda: waiting() == 1)  # For the first model, the stored vectors are another's.
        assert await other.found(similar_to="Mail not arriving") == [id]


@sqlite_only
async def test_a_read_only_server_finds_new_text_and_stores_nothing(tools, settings, with_model, waiting):
    id = await tools.incident("Emails delayed")
    async with connected(variant(settings, embedding_model=files.DEFAULT_MODEL, read_only=True)) as reader:
        assert await reader.found(similar_to="Mail not arriving") == [id]
    assert waiting() == 1


@pytest.mark.slow
def test_a_command_that_needs_no_model_does_not_load_it(local, with_model):
    local.run("open", "Disk full", embedding_model="off")
    code = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules));"
    code += "from incident_log.app.cli.main import main; main()"
    command = [sys.executable, "-c", code, "note", "INC-1", "Looking"]
    assert subprocess.check_output(command, env=local.environment(), text=True).splitlines()[-1] == "False"


@sqlite_only
async def test_opens_that_arrive_together_embed_each_title_once(semantic, embedded, waiting):
    await asyncio.gather(*(semantic.open_incident(title=title) for title in TITLES[:8]))
    await eventually(lambda: not waiting())
    assert sorted(embedded) == sorted(TITLES[:8])


@sqlite_only
async def test_an_open_does_not_wait_for_the_title_of_a_later_one(semantic, tools, model, monkeypatch):
    await semantic.found(similar_to="Loads the model")
    monkeypatch.setattr("incident_log.app.usecases.memory.indexing.POLL_SECONDS", 600)
    await asyncio.sleep(0.2)  # For the background's last turn, which could queue behind the titles too.
    gates, embed = {"Emails delayed": threading.Event(), "Mail not arriving": threading.Event()}, type(model).embed
    monkeypatch.setattr(type(model), "embed", lambda self, text: gates[text].wait(60) and embed(self, text))
    opens = []
    try:
        for title in gates:
            opens.append(asyncio.create_task(semantic.open_incident(title=title)))
            while not await tools.found(query=title):
                await asyncio.sleep(0.01)
        gates["Emails delayed"].set()
        first = await opens[0]
    finally:
        for gate in gates.values():
            gate.set()
    assert (first["similar"], first.get("warning")) == ([], None)
    assert [row["id"] for row in (await opens[1])["similar"]] == [first["id"]]
