"""`serve` as a service. Other loopback addresses stand in for other hosts."""

import json
import re
from contextlib import contextmanager

import httpx2
import pytest
from dock import command, wait_for

PASSWORD = "correct horse battery"
FORWARDED = {"x-forwarded-for": "198.51.100.7", "x-forwarded-proto": "https"}


@contextmanager
def served(tmp_path, *options):
    """Yields the station's address and the secret of its set-up link."""
    with command("serve", "--data", tmp_path, "--port", 0, *options) as process:
        yield next(line for line in process.stderr if "/welcome#" in line).strip().split("/welcome#")


def client_at(address, url):
    return httpx2.Client(base_url=url, transport=httpx2.HTTPTransport(local_address=address), timeout=60)


def test_only_a_named_proxy_is_believed_and_the_log_has_no_secrets(tmp_path, capfd):
    printed = []

    def log():
        printed.append(capfd.readouterr().out)
        return "".join(printed)

    account = {"name": "dock admin", "password": PASSWORD}
    with (
        served(tmp_path, "--host", "127.0.0.2", "--trusted-proxy", "127.0.0.3") as (url, link),
        client_at("127.0.0.3", url) as proxy,
        client_at("127.0.0.4", url) as stranger,
    ):
        assert url.startswith("http://127.0.0.2:")
        assert (
            "Secure"
            in proxy.post("/api/password", json=account | {"secret": link}, headers=FORWARDED).headers["set-cookie"]
        )
        assert "Secure" not in stranger.post("/api/session", json=account, headers=FORWARDED).headers["set-cookie"]
        log_ins = stranger.get("/api/audit", params={"event": "user.logged_in", "subject": "dock admin"}).json()
        assert json.loads(log_ins[0]["details"])["address"] == "127.0.0.4"
        stranger.get(f"/welcome%23{link}%0Aforged")
        wait_for(lambda: " 404 " in log())
    lines = [re.fullmatch(r"\S+ (.*) \d+ ms", line)[1] for line in log().splitlines()]
    assert lines == [
        '198.51.100.7 "-" POST /api/password 204',
        '127.0.0.4 "-" POST /api/session 204',
        '127.0.0.4 "dock admin" GET /api/audit 200',
        f'127.0.0.4 "-" GET /welcome%23{link[:13]}...%0Aforged 404',
    ]


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ((), "https://"),
        (("--trusted-proxy", "127.0.0.3", "--public-url", "https://dock.example/"), "https://dock.example"),
    ],
)
def test_beyond_this_machine_people_get_an_https_address(tmp_path, options, start):
    with served(tmp_path, "--host", "0.0.0.0", *options) as (url, _):
        assert (url.startswith(start), (tmp_path / "certificate.pem").exists()) == (True, not options)
