"""What the tests of the page share: a tab in Chromium, and the ways to use it."""

import re

import pytest
from playwright.sync_api import expect
from servers import serving

HOSTILE = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1></textarea>\"'>&amp;"
PORTS = [f"Staging listens on port {port}. {HOSTILE}" for port in (6001, 7001)]


@pytest.fixture
def link(memory, root):
    memory.init()
    with serving(data=root) as (_, url):
        yield url


@pytest.fixture
def tab(browser):
    """Fails the test if a script ran or broke, or anything was loaded from another host."""
    context = browser.new_context()
    page, faults = context.new_page(), []
    page.set_default_timeout(20_000)
    expect.set_options(timeout=20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    assert faults == []
    assert page.evaluate("window.hacked") is None
    context.close()


@pytest.fixture
def page(tab, link):
    tab.goto(link)
    return tab


def go(page, path):
    return page.goto(re.match(r"http://[^/]+", page.url)[0] + path)


def press(page, name, says=None):
    page.get_by_role("button", name=name, exact=True).first.click()
    if says:
        expect(page.locator("#toast")).to_contain_text(says)


def sign_in(tab, server, token):
    tab.goto(f"{server.url}/account")
    tab.get_by_label("Token").fill(token)
    press(tab, "Sign in")
    expect(tab.locator("h1")).to_contain_text("@")
