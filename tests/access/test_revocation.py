"""Listing and revoking tokens."""

import json
import time

import pytest

import incident_log
from incident_log.auth import revocations
from incident_log.auth.local_issuer import LocalIssuer
from tests.access.login_provider import Browser
from tests.support.ports import free_port


@pytest.fixture(autouse=True)
def _always_reloaded(monkeypatch):
    """Spares these tests the seconds for which a server trusts its list."""
    monkeypatch.setattr(revocations, "_STALE_SECONDS", 0)
    monkeypatch.setattr(revocations, "_LONGEST_WAIT_SECONDS", 60)
    monkeypatch.setattr("incident_log.app.usecases.access.tokens._LONGEST_WAIT_SECONDS", 60)


def listed(installation):
    return json.loads(installation.run("tokens", "list", "--json").stdout)


def revoke(installation, name):
    return installation.run("tokens", "revoke", "--subject", name, check=False)


def test_one_token_is_revoked_on_every_server_with_its_login(installation):
    servers = [installation.serve(), installation.serve()]
    first = installation.token("ana", "--group", "security", "--group", "on call", "--scope", "incidents:read")
    second = installation.token("ana")
    browser = Browser(servers[0])
    browser.paste(first)
    assert browser.status() == 200
    row = listed(installation)[0]
    assert (row["subject"], row["scopes"], row["groups"]) == ("ana", ["incidents:read"], ["security", "on call"])
    assert "is revoked" in installation.run("tokens", "revoke", row["id"]).stdout
    for server in servers:
        assert server.rpc(first).json()["error_description"] == "The token was revoked"
        assert server.rpc(second).status_code == 200
    assert "login was revoked" in browser.told()
    assert [row["revoked"] for row in listed(installation)] == [True, False]
    assert "already" in installation.run("tokens", "revoke", row["id"]).stdout
    assert f"{row['id']}  ana  revoked  until {row['expires_at']}" in installation.run("tokens", "list").stdout


def test_revoking_a_subject_ends_all_that_they_hold_and_nothing_later(installation, provider, later):
    server = installation.serve(**provider.settings, auth_allow_local=True, auth_user_claim="email")
    provider.access_claims = {"sub": "ana"}
    browser, now = Browser(server), int(time.time())
    browser.sign_in(provider)
    signer = LocalIssuer(incident_log.Settings().secret())
    as_released = {"iss": "urn:incident-log:local", "aud": signer.audience, "sub": "ana", "scope": "incidents:read"}
    held = [
        installation.token("ana"),
        signer.sign_claims(as_released | {"iat": now, "exp": now + 600}),
        provider.token(server.url, sub="ana", iat=now),
        provider.token(server.url, sub="ana"),
        provider.token(server.url, email="ana", iat=now),
    ]
    bystander = installation.token("Ana")
    assert {server.rpc(token).status_code for token in held} == {browser.status()} == {200}
    assert "Ended 1 listed token and 1 board login of ana." in revoke(installation, "ana").stdout
    assert {server.rpc(token).status_code for token in held} == {401}
    assert server.rpc(installation.token("ana")).status_code == server.rpc(bystander).status_code == 200
    assert [row["revoked"] for row in listed(installation)] == [True, False, False]
    later(601)
    assert (browser.status(), provider.refreshes) == (303, [])
    browser.sign_in(provider)
    assert browser.status() == 200


def test_revocations_and_the_list_survive_an_export(installation, tmp_path):
    installation.settings["secret_key"] = "k" * 32
    tokens = [installation.token(name) for name in ("ana", "bo", "cy")]
    installation.run("tokens", "revoke", listed(installation)[0]["id"])
    installation.run("tokens", "revoke", "--subject", "bo")
    before, file = listed(installation), tmp_path / "export.jsonl"
    file.write_text(installation.run("export").stdout)
    installation.settings |= {"data_dir": tmp_path / "restored", "database_url": None}
    installation.run("import", file)
    assert listed(installation) == before
    server = installation.serve()
    assert [server.rpc(token).status_code for token in tokens] == [401, 401, 200]


@pytest.mark.parametrize("name", ["ana@example.com", "Ana Lima", "Ana Lima (ana@example.com)"])
@pytest.mark.slow
def test_a_person_is_revoked_by_the_name_that_the_board_shows(installation, provider, name):
    provider.access_claims = {"sub": "auth0|64f1c2"}
    provider.id_claims = {"name": "Ana Lima", "email": "ana@example.com"}
    server = installation.serve(**provider.settings)
    laptop, phone, library = browsers = [Browser(server) for _ in range(3)]
    for browser in browsers:
        browser.sign_in(provider)
    library.sign_out()
    assert name in laptop.get().text
    done = revoke(installation, name)
    assert f"Ended 0 listed tokens and 2 board logins of {name}, whose subject is auth0|64f1c2." in done.stdout
    assert "login was revoked" in laptop.told()
    assert phone.status() == 303
    assert server.rpc(provider.token(server.url, sub="auth0|64f1c2")).status_code == 401


def test_a_name_on_the_timeline_revokes_its_subject_unless_several_share_it(installation, issuer):
    server = installation.serve(auth_issuer=issuer.url)
    people = {"id-1": "Ana", "id-2": "Alex", "id-3": "Alex"}
    tokens = [issuer.token(server.url, sub=subject, name=name) for subject, name in people.items()]
    for token in tokens:
        server.call(token, "open_incident", title="x")
    assert "whose subject is id-1" in revoke(installation, "Ana").stdout
    done = revoke(installation, "Alex")
    assert (done.returncode, "id-2, id-3" in done.stderr) == (1, True)
    assert [server.rpc(token).status_code for token in tokens] == [401, 200, 200]


def test_a_name_that_nobody_has_fails_with_near_matches(installation, issuer):
    server = installation.serve(auth_issuer=issuer.url, auth_allow_local=True)
    tokens = [installation.token(name) for name in ("deploy-bot", "ana@example.com")]
    for typed, near in {"deploybot": "deploy-bot", "Ana": "ana@example.com", "unlisted": None}.items():
        done = revoke(installation, typed)
        assert (done.returncode, done.stdout) == (1, "")
        assert f"Did you mean {near}?" in done.stderr if near else "Did you mean" not in done.stderr
    assert [server.rpc(token).status_code for token in tokens] == [200, 200]
    assert server.rpc(issuer.token(server.url, sub="unlisted")).status_code == 401
    assert [revoke(installation, "deploy-bot").returncode for _ in range(2)] == [0, 1]


def test_revoking_says_that_it_does_not_reach_slack(local):
    local.token("ana")
    local.settings |= {"slack_bot_token": "xoxb-1", "slack_channel": "C0123456789", "slack_users": "*"}
    assert "does not reach Slack" in revoke(local, "ana").stderr


def test_what_is_listed_ends_although_the_clock_is_behind(installation, provider, clock):
    provider.access_claims = {"sub": "ana"}
    server = installation.serve(**provider.settings, auth_allow_local=True)
    token, by_token, by_provider = installation.token("ana"), Browser(server), Browser(server)
    by_token.paste(token)
    by_provider.sign_in(provider)
    clock(minutes=-5)
    assert "Ended 1 listed token and 2 board logins" in revoke(installation, "ana").stdout
    assert (server.rpc(token).status_code, by_token.status(), by_provider.status()) == (401, 303, 303)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["tokens", "revoke"], "either"),
        (["tokens", "revoke", "abc", "--subject", "ana"], "either"),
        (["tokens", "revoke", "abc"], "No listed token"),
        (["tokens", "revoke", "--subject", " "], "must be a name"),
        (["token", "--subject", "ana", "--group", " "], "--group"),
        (["token", "--subject", "ana", "--scope", "incidents:admin"], "incidents:append"),
        (["token", "--subject", "ana", "--ttl", "0d"], "--ttl"),
    ],
)
def test_a_wrong_command_says_why(local, arguments, reason):
    done = local.run(*arguments, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr


def test_a_token_that_the_audiences_would_refuse_comes_with_a_warning(local):
    assert "INCIDENTS_READERS" in local.run("token", "--subject", "ana", readers="group:ops").stderr
    assert local.run("token", "--subject", "ana", "--group", "ops", readers="group:ops").stderr == ""


def test_tokens_are_made_and_verified_while_the_database_is_down(local):
    down = {"database_url": f"postgresql://log@127.0.0.1:{free_port()}/log"}
    done = local.run("token", "--subject", "ana", **down)
    assert "missing from `tokens list`" in done.stderr
    assert local.serve(**down).rpc(done.stdout.strip()).status_code == 200


def test_rotating_the_secret_names_the_file_and_shows_in_the_list(local, tmp_path):
    Browser(local.serve()).paste(local.token("ana"))
    assert str(tmp_path / "data" / "secret") in local.run("rotate-secret").stdout
    assert [row["revoked"] for row in listed(local)] == [True]
    assert "No live token or login" in revoke(local, "ana").stderr


def test_there_is_nothing_to_rotate_in_a_mistyped_folder(local, tmp_path):
    done = local.run("rotate-secret", check=False, data_dir=tmp_path / "typo")
    assert (done.returncode, "no secret" in done.stderr) == (1, True)
    assert not (tmp_path / "typo").exists()
