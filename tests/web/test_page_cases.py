"""The forms of a user's own page, sent as a browser sends them."""

from datetime import date
from urllib.parse import unquote

import pytest
from starlette.testclient import TestClient

from terragraph.web.app import build_app
from terragraph.web.sites import OwnSite

ORIGIN = "http://127.0.0.1:8377"


@pytest.fixture
def page(app):
    site = OwnSite(app)
    with TestClient(build_app(site, 8377), ORIGIN, headers={"Origin": ORIGIN}) as client:
        client.get("/", params={"token": site.token})
        yield client


def notice(page, path, **form):
    reply = page.post(path, data=form, follow_redirects=False)
    assert reply.status_code == 303, reply.text
    return unquote(reply.cookies["terragraph-notice"])


def form_of(memory, **typed):
    shown = {name: getattr(memory, name) for name in ("id", "content", "item_type", "status")}
    shown |= {"importance": memory.importance, "enabled": "on", "seen": memory.updated_at}
    return shown | typed


def contexts(app):
    return {memory.content: memory.context for memory in app.list()}


def test_a_memory_is_moved_to_another_context(app, page):
    saved = app.capture("We use pnpm.")
    assert notice(page, "/move", id=saved.id, to="global") == "Moved to global."
    assert contexts(app) == {"We use pnpm.": "global"}


def test_moving_several_counts_only_those_that_were_elsewhere(app, page):
    ticked = [app.capture("One.").id, app.capture("Two.", context="global").id]
    app.capture("Three.")
    assert notice(page, "/many", id=ticked, do="move", to="global") == "Moved 1 of 2 memories."
    assert contexts(app) == {"One.": "global", "Two.": "global", "Three.": "project"}


def test_deleting_several_deletes_none_if_one_is_unknown(app, page):
    ticked = [app.capture("One.").id, "no-such-id"]
    assert page.post("/many", data={"id": ticked, "do": "delete"}).status_code == 404
    assert contexts(app) == {"One.": "project"}


def test_several_are_not_changed_until_an_action_is_chosen(app, page):
    saved = app.capture("One.")
    reply = page.post("/many", data={"id": saved.id})
    assert reply.status_code == 400
    assert "Choose what to do" in reply.text
    assert len(app.history(saved.id)) == 1


@pytest.mark.parametrize(
    ("path", "advice"),
    [("/many", "Tick some"), ("/import", "Choose a file"), ("/teach", "Give the wording")],
)
def test_an_empty_form_says_what_it_lacks(page, path, advice):
    reply = page.post(path)
    assert reply.status_code == 400
    assert advice in reply.text


def test_a_memory_is_marked_as_checked_today(app, page):
    saved, before = app.capture("We use pnpm."), date.today().isoformat()
    notice(page, "/verify", id=saved.id)
    assert app.show(saved.id).verified in (before, date.today().isoformat())


def test_only_a_switch_can_be_switched(app, page):
    saved = app.capture("We use pnpm.")
    assert page.post("/switch", data={"id": saved.id, "set": "content=on"}).status_code == 400
    assert len(app.history(saved.id)) == 1


def test_saving_an_untouched_form_adds_no_version(app, page):
    saved = app.capture("We use pnpm.")
    assert notice(page, "/edit", **form_of(saved)) == "Nothing was changed."
    assert len(app.history(saved.id)) == 1


def test_a_new_memory_loses_its_private_parts_and_says_so(app, page):
    form = form_of(app.capture("Blank."), content="Herons nest.<private>zq9zq9</private>")
    assert "private parts were removed" in notice(page, "/new", **form)
    assert set(contexts(app)) == {"Blank.", "Herons nest."}


def test_a_long_hit_is_shown_from_near_its_match(app, page):
    app.capture(f"Opening. {'la ' * 400}We use pnpm. {'la ' * 400}Closing.")
    shown = page.get("/ask", params={"q": "pnpm", "weak": "on"}).text
    assert "We use <mark" in shown
    assert "Opening." not in shown
    assert "Closing." not in shown


def test_an_unknown_address_gets_the_error_page(page):
    reply = page.get("/nowhere")
    assert reply.status_code == 404
    assert reply.headers["content-type"].startswith("text/html")


def test_disabling_several_goes_past_one_that_was_deleted_and_says_so(app, page):
    ticked = [app.capture(text).id for text in ("One.", "Two.", "Three.")]
    app.forget(ticked[1])
    said = notice(page, "/many", id=ticked, do="disable")
    assert said == f"Disabled 2 of 3 memories. The memory {ticked[1]!r} was forgotten."
    assert [memory.enabled for memory in app.list()] == [False, False]
