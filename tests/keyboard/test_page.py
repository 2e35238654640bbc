import shutil
import threading

import pytest
import urllib3
from playwright.sync_api import expect, sync_playwright

from hushword.api.trying import try_server
from hushword.errors import InputError

expect.set_options(timeout=60_000)  # A busy machine must not fail a test.

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def server(folder):
    shutil.copytree(folder, folder.parent / "base")
    with try_server(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def url(server):
    return f"http://127.0.0.1:{server.server_port}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def opened(browser, url, **options):
    page = browser.new_page(**options)
    page.goto(url)
    expect(page.locator(".model h2")).to_have_text(["Base model", "Trained model"])
    return page, page.locator("#text")


def test_only_this_computers_own_page_is_answered(server, url, folder):
    def status(path="/type", body=b"{}", **headers):
        return urllib3.request("POST", url + path, body=body, headers=headers).status

    assert server.server_address[0] == "127.0.0.1"
    assert status() == status(Origin=url) == status(Host=f"localhost:{server.server_port}") == 200
    assert status(Host="example.com") == status(Origin="http://example.com") == 403
    assert urllib3.request("GET", url, headers={"Host": "example.com"}).status == 403
    assert status("/nothing") == urllib3.request("GET", f"{url}/engine.py").status == 404
    assert status(body=b"{") == status("/glide", b'{"points": [[999, 0]]}') == 400
    assert status(body=b"", **{"Content-Length": "99999999"}) == 400
    with pytest.raises(InputError, match="cannot listen"):
        try_server(folder, port=server.server_port)


def test_typing_at_a_desk(browser, url):
    page, field = opened(browser, url)
    # Faster than any answer, so that the first correction lands under the second.
    field.evaluate(
        "(_, text) => [...text].forEach(key => document.execCommand('insertText', false, key))",
        "teh cat sat wiht ",
    )
    expect(field).to_have_value("the cat sat with ")
    field.press("Backspace")
    field.press("Space")
    field.press("g")
    offer = page.locator(".model").last.get_by_role("button", name="government", exact=True)
    # The next letter goes in before the strip has caught up with it.
    offer.evaluate("offer => { document.execCommand('insertText', false, 'o'); offer.click(); }")
    expect(field).to_have_value("the cat sat wiht government ")

    field.fill("😀 they lost there keys jo@example.com <img src=x> zorblax")
    expect(page.locator("#tokens .scrubbed")).to_have_text(["<email>"])
    expect(page.locator("#new-words")).to_contain_text("zorblax")
    assert page.locator("img").count() == 0
    page.get_by_role("button", name="there → their").dispatch_event("click")
    expect(field).to_have_value("😀 they lost their keys jo@example.com <img src=x> zorblax")

    field.press("Enter")
    expect(field).to_have_value("")
    field.fill("zor")
    expect(page.locator(".words button")).to_have_text(["zorblax"] * 2)
    stranger = urllib3.request("POST", f"{url}/type", json={"text": "zor"})
    assert [answer["words"] for answer in stranger.json()] == [[], []]
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("button", name="zorblax")).to_have_count(0)
    page.close()


def test_tapping_and_gliding_on_a_phone(browser, url):
    page, field = opened(browser, url, viewport={"width": 360, "height": 740}, has_touch=True)

    def centre(key):
        box = page.locator(f"[data-key='{key}']").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    for key in "helko ":
        page.touchscreen.tap(*centre(key))
    expect(field).to_have_value("hello ")
    page.mouse.move(*centre("w"))
    page.mouse.down()
    for key in "orld":
        page.mouse.move(*centre(key), steps=3)
    page.mouse.up()
    expect(field).to_have_value("hello world ")
    page.touchscreen.tap(*centre("."))
    expect(field).to_have_value("hello world. ")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
