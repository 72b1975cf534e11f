"""The board over plain HTTP: who gets in, and what the pages hold."""

import html
import re
from urllib.parse import parse_qsl, urlsplit

import httpx2

from tests.support.history import seed
from tests.support.provider import serve_with_provider

PAGES = ("/", "/?q=disk", "/incidents/INC-1", "/stats")


def test_a_stranger_sees_nothing_and_no_redirect_leaves_the_site(local):
    local.run("open", "Disk full")
    server, token = local.serve(public_url="https://ops.example.com/mcp"), local.token()
    for path in PAGES:
        assert server.get(path).headers["location"].startswith("/login?next=")
        assert server.get(path, "not-a-token").status_code == 401
        assert server.get(f"{path}{'&' if '?' in path else '?'}access_token={token}").status_code == 303
        assert "default-src 'none'" in server.get(path, token).headers["content-security-policy"]
    for target in ("//evil.example", "https://evil.example", "/\\evil.example", "/stats\r\nX: y", "/../x"):
        assert server.post("/login", data={"token": token, "next": target}).headers["location"] == "/"
    assert server.post("/login", data={"token": token}, headers={"Origin": "https://evil.example"}).status_code == 403
    assert server.post("/login", data={"token": "x"}).status_code == 401
    cookie = server.post("/login", data={"token": token}).headers["set-cookie"]
    assert all(part in cookie for part in ("__Host-", "HttpOnly", "SameSite=lax", "Secure"))


def test_a_login_is_shared_by_replicas_and_can_be_ended(local, redis, tmp_path):
    shared = {"redis_url": redis.url, "secret_key": "k" * 32, "public_url": "http://localhost/mcp"}
    first, second = local.serve(**shared), local.serve(**shared, data_dir=tmp_path / "second")
    token = local.run("token", "--subject", "x", **shared).stdout
    cookies = dict(first.post("/login", data={"token": token}).cookies)
    assert "The log is empty" in second.get("/", cookies=cookies).text
    second.post("/logout", cookies=cookies)
    assert first.get("/", cookies=cookies).status_code == 303


def test_rotating_the_secret_ends_logins_and_no_token_is_stored(local, tmp_path):
    server, token = local.serve(), local.token()
    cookies = server.post("/login", data={"token": token}).cookies
    assert server.get("/", cookies=cookies).status_code == 200
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert token.encode() not in stored
    local.run("rotate-secret")
    assert server.get("/", cookies=cookies).status_code == 303


def test_a_callback_must_match_state_and_issuer(local):
    server, provider = serve_with_provider(local)
    start = server.get("/login/start")
    asked = dict(parse_qsl(urlsplit(start.headers["location"]).query))
    assert (asked["code_challenge_method"], asked["resource"]) == ("S256", server.url)
    assert len(asked["nonce"]) > 20
    good = {"code": "made-up", "state": asked["state"], "iss": provider.base}
    for answer, cookies, cause in [
        (good, httpx2.Cookies(), "began elsewhere"),
        (good | {"state": "other"}, start.cookies, "(state)"),
        (good | {"iss": "https://evil.example"}, start.cookies, "(iss)"),
        ({"code": "made-up", "state": asked["state"]}, start.cookies, "(iss)"),
        (good, start.cookies, "invalid_grant"),
    ]:
        refusal = server.get("/login/callback", params=answer, cookies=cookies)
        assert refusal.status_code == 401
        assert cause in refusal.text


def test_pages_reach_all_history_and_name_bad_input(installation, settings):
    seed(settings, (f"Disk full {n}" for n in range(60)), services=("db",))
    server, token = installation.serve(), installation.token()
    path, seen = "/?q=disk", set()
    while path:
        page = server.get(path, token).text
        seen |= set(re.findall(r'/incidents/(INC-\d+)"', page))
        path = html.unescape("".join(re.findall(r'rel="next" href="(.*?)"', page)))
    assert len(seen) == 60
    assert "<td>0</td><td>0</td><td>60</td><td>0</td><td>60</td>" in server.get("/stats", token).text
    for path, status in {
        "/incidents/INC-99": 404,
        "/incidents/x": 404,
        "/?q=a&cursor=b": 400,
        "/stats?until=x": 400,
    }.items():
        assert server.get(path, token).status_code == status
    assert server.get("/?q=%00%22", token, cookies={"incident-log-zone": "../x"}).status_code == 200
