import re
from pathlib import Path

import pytest

from queryforest.errors import QueryForestError
from queryforest.web import guard
from queryforest.web.app import API, OFFERED, PAGES_OWN
from queryforest.web.guard import Access

TOKEN = "0123456789abcdef"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
TABLE = b"a,b\n1,x\n2,y\n"


def offered(api):
    paths = api.get("openapi.json").json()["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8765"}, 200),
        ({"Origin": "http://127.0.0.1:8765", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
    ],
)
def test_without_a_token_only_this_machines_own_page_may_change_things(api_of, headers, status):
    api = api_of()
    assert api.put("start/file", content=TABLE, headers=headers).status_code == status
    assert api.post("start/describe", json={}).is_success == (status == 200)


def test_every_route_needs_the_token(api_of):
    api = api_of(access=Access(TOKEN, any_host=True))
    others = ["/", "/?token=wrong", "/static/main.js", "/static/report.css", "openapi.json", f"project?token={TOKEN}"]
    routes = [route for router in (*OFFERED, *PAGES_OWN) for route in router.routes]
    calls = [(method, API + route.path) for route in routes for method in route.methods]
    assert ("POST", "/api/v1/start-over") in calls
    for method, path in [*calls, *(("GET", path) for path in others)]:
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}0"}, {"Cookie": "queryforest-8765=wrong"}):
            assert api.request(method, path.format(row=0, number=1), headers=headers).status_code == 401, path
    assert api.get("project", headers=BEARER | {"Host": "office.example:8765"}).status_code == 200


def test_the_link_is_traded_for_a_cookie(api_of):
    api = api_of(access=Access(TOKEN, "https://labels.example/"))
    response = api.get(f"https://labels.example/?token={TOKEN}", headers={"Sec-Fetch-Site": "cross-site"})
    assert (response.status_code, response.headers["location"]) == (303, "./")
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    for origin, status in (
        ("https://labels.example", 200),
        ("https://other.example", 403),
        ("http://labels.example", 403),
    ):
        sent = api.put("https://labels.example/api/v1/start/file", content=TABLE, headers={"Origin": origin})
        assert sent.status_code == status
    assert api.get("project", headers=BEARER | {"Host": "other.example"}).status_code == 403


@pytest.mark.parametrize(
    "options", [{"any_host": True}, {"token": "short"}, {"token": TOKEN, "public_url": "http://labels.example"}]
)
def test_unsafe_access_is_refused(options):
    with pytest.raises(QueryForestError):
        Access(**options)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("method", "route", "limit"), [("PUT", "start/file", "MAX_UPLOAD"), ("POST", "start/describe", "MAX_BODY")]
)
def test_a_large_request_is_refused_and_the_last_file_stays(api_of, monkeypatch, chunked, method, route, limit):
    api, body = api_of(), b" " * 99 + b"{}"
    api.put("start/file", content=TABLE)
    monkeypatch.setattr(guard, limit, 100)
    assert api.request(method, route, content=iter([body]) if chunked else body).status_code == 413
    assert api.ok("start/describe", {})["rows"] == 2


def test_only_the_pages_own_files_are_served_and_all_under_the_policy(api_of):
    api = api_of()
    types = {"/": "text/html", "/static/main.js": "text/javascript", "/static/report.css": "text/css"}
    for path in [*types, "/static/%2e%2e/app.py", "/static/views", "/docs", "/redoc"]:
        response = api.get(path)
        assert response.status_code == (200 if path in types else 404)
        assert response.headers["content-type"].startswith(types.get(path, "application/json"))
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]


def test_the_manual_lists_the_routes_of_the_openapi_description(api_of):
    manual = (Path(__file__).parents[2] / "docs/reference/page-api.md").read_text("utf-8")
    listed = {f"{method} {API}/{path}" for method, path in re.findall(r"`(GET|PUT|POST) (\S+)`", manual)}
    assert listed == offered(api_of())


def test_the_pages_own_fields_are_not_offered(api_of):
    assert not re.findall(r'"(?:drafted|explored|seen|newer|every|doubts_need)"', api_of().get("openapi.json").text)
