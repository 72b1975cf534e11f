"""`doctor` and `demo`."""

import re

from tests.support.processes import COMMAND, free_port


def test_doctor_on_a_healthy_log(installation):
    installation.run("open", "x")
    report = installation.run("doctor", stdin=installation.token("on-call")).stdout
    assert "holds 1 incident" in report
    assert "on-call may read and write" in report


def test_doctor_says_what_is_wrong_and_makes_nothing(local, issuer, tmp_path):
    closed, url = f"127.0.0.1:{free_port()}", "https://ops.example.com/mcp"
    outside = {"auth_issuer": issuer.url, "public_url": url}
    for settings, token, said in [
        ({"auth_issuer": ""}, "", "INCIDENTS_AUTH_ISSUER is set but empty"),
        ({"database_url": f"postgres://me:hunter2@{closed}/log"}, "", "Connection refused"),
        ({"redis_url": f"redis://{closed}"}, "", "INCIDENTS_REDIS_URL"),
        ({"auth_issuer": f"http://{closed}"}, "", "cannot be reached"),
        ({"auth_issuer": f"{issuer.url}/"}, "", f"must be exactly '{issuer.url}/'"),
        (outside, issuer.token("api://other"), f"It names 'api://other', and must name '{url}'"),
        (outside, issuer.token(url, scope="openid"), "lacks the scope incidents:read"),
        (outside, issuer.token(url, exp=1), "expired"),
    ]:
        done = local.run("doctor", stdin=token, check=False, **settings)
        assert done.returncode == 1
        assert said in done.stdout
        assert (token or "hunter2") not in done.stdout + done.stderr
    assert not (tmp_path / "data").exists()


def test_the_demo_is_marked_and_touches_nothing_real(local, tmp_path, receiver, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    port = free_port()
    real = {"database_url": f"sqlite:///{tmp_path}/real.db", "slack_webhook_url": receiver.url, "read_only": True}
    server = local.start([COMMAND, "demo", "--port", port], port, **real)
    token = re.search(r"eyJ\S+", server.log)[0]
    assert server.call(token, "incident_stats")["count"] > 20
    assert server.call(token, "open_incident", title="Checkout times out")["similar"][0]["title"].startswith("[demo]")
    assert "invented" in server.get("/", token).text
    server.process.terminate()
    assert server.process.wait() == 0
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["scratch", "server-0.log"]
    assert receiver.requests == []
