"""Who gets in: the token, the cookie, Host and Origin, and a proxy in between."""

import pytest
from starlette.websockets import WebSocketDisconnect

from dltlab.ui.state.context import PageContext
from support.page import ORIGIN, TOKEN, Tab

PATHS = ["/", "/static/js/main.js", "/shared/colours.css", "/lib/codemirror/index.js"]
SOCKET = "ws://127.0.0.1:8600/live"


@pytest.fixture
def context(project, shop):
    return PageContext(project.lab, None, [shop])


def first_message(tab, address=SOCKET, **headers):
    with tab.client.websocket_connect(address, headers=headers) as socket:
        return socket.receive_json()


def test_nothing_is_served_without_the_token(context):
    tab = Tab(context)
    for path in [*PATHS, "/?token=wrong", "/?token=", "/?token=é", f"{PATHS[1]}?token={TOKEN}"]:
        assert tab.client.get(path).status_code == 403, path
    assert tab.post("read", key="source/orders.py").status_code == 403
    with pytest.raises(WebSocketDisconnect):
        first_message(tab, origin=ORIGIN)


def test_the_token_is_exchanged_for_a_cookie_that_scripts_cannot_read(context):
    tab = Tab(context)
    response = tab.client.get(f"/?token={TOKEN}")
    cookie = response.headers["set-cookie"]
    assert (response.status_code, response.headers["location"]) == (303, "/")
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert [tab.client.get(path).status_code for path in PATHS] == [200] * len(PATHS)
    assert TOKEN not in tab.client.get("/").text
    assert "source/orders.py" in first_message(tab, origin=ORIGIN)["files"]


@pytest.mark.parametrize(
    "host", ["other.test", "127.0.0.1.other.test", "other.test@127.0.0.1", "[", "0.0.0.0:8600"]
)
def test_another_host_name_is_refused_even_with_the_token(context, host):
    tab, headers = Tab(context), {"host": host, "authorization": f"token {TOKEN}"}
    for path in [*PATHS, f"/?token={TOKEN}"]:
        assert tab.client.get(path, headers=headers).status_code == 403
    with pytest.raises(WebSocketDisconnect):
        first_message(tab, origin=f"http://{host}", **headers)


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:8601", "null", None])
def test_only_the_page_itself_may_give_orders_or_listen(workbench, origin):
    headers = {"origin": origin} if origin else {}
    assert workbench.client.post("/do/drafts", json={}, headers=headers).status_code == 403
    with pytest.raises(WebSocketDisconnect):
        first_message(workbench, **headers)
    if origin:
        assert workbench.client.get("/", headers=headers).status_code == 403


def test_a_page_on_another_port_may_link_to_ours_and_no_more(workbench):
    def status(path, mode):
        headers = {"sec-fetch-site": "same-site", "sec-fetch-mode": mode}
        return workbench.client.get(path, headers=headers).status_code

    assert [status("/", "navigate"), status("/", "no-cors"), status(PATHS[1], "no-cors")] == [
        200,
        403,
        403,
    ]


def test_the_policy_allows_no_inline_script_and_nothing_from_elsewhere(workbench):
    first, second = (workbench.client.get("/").headers["content-security-policy"] for _ in "ab")
    assert "default-src 'none'; script-src 'self';" in first
    assert "unsafe" not in first and "http" not in first and "*" not in first
    assert first != second


def test_behind_a_proxy_with_a_prefix_and_a_host_of_its_own(context):
    prefix, origin = "/user/ada/dltlab/", "https://hub.test"
    tab = Tab(context, prefix, ["hub.test"], origin)
    entry = tab.client.get(f"{prefix}?token={TOKEN}", headers={"x-forwarded-proto": "https"})
    assert entry.headers["location"] == prefix
    assert (
        f"Path={prefix}" in entry.headers["set-cookie"] and "Secure" in entry.headers["set-cookie"]
    )
    assert tab.client.get(prefix[:-1]).headers["location"] == prefix
    assert tab.client.get(f"{prefix}static/js/main.js").status_code == 200
    assert "def orders" in tab.ask("read", key="source/orders.py")["text"]
    assert first_message(tab, f"wss://hub.test{prefix}live", origin=origin)["files"]


def test_a_proxy_may_take_the_prefix_off_and_add_the_token(context):
    tab = Tab(context, "/user/ada/dltlab/", ["*"], "https://any.test")
    headers = {"authorization": f"token {TOKEN}"}
    page = tab.client.get("/", headers=headers)
    assert page.status_code == 200
    assert 'href="/' not in page.text and 'src="/' not in page.text
    foreign = headers | {"origin": "https://other.test"}
    assert tab.client.post("/do/drafts", json={}, headers=foreign).status_code == 403


def test_bad_orders_are_refused_by_name(workbench):
    assert workbench.refusal("_start") == "INVALID_REQUEST"
    assert workbench.refusal("read") == "INVALID_REQUEST"
    assert workbench.refusal("read", key=3) == "INVALID_REQUEST"
    assert workbench.refusal("run", run={"dryrun": True}) == "INVALID_REQUEST"
    assert workbench.refusal("dataset", name="paid", view="../screen") == "INVALID_REQUEST"
    assert workbench.refusal("hint") == "NO_LESSON"
