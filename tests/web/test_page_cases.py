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
    assert notice(page, "/move", id=saved.id, to="global") == "Moved 1 memory to global."
    assert contexts(app) == {"We use pnpm.": "global"}


def test_moving_several_counts_only_those_that_were_elsewhere(app, page):
    ticked = [app.capture("One.").id, app.capture("Two.", context="global").id]
    app.capture("Three.")
    assert notice(page, "/move", id=ticked, to="global") == "Moved 1 memory to global."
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
    [
        ("/many", "Tick some"),
        ("/import", "Choose a file"),
        ("/teach", "Give the wording"),
        ("/unteach", "Give the wording"),
    ],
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


def test_disabling_several_disables_none_if_one_was_deleted(app, page):
    ticked = [app.capture(text).id for text in ("One.", "Two.", "Three.")]
    app.forget(ticked[1])
    said = page.post("/many", data={"id": ticked, "do": "disable"}).text
    assert "None was disabled" in said
    assert "was forgotten" in said
    assert [memory.enabled for memory in app.list()] == [True, True]


@pytest.mark.parametrize("path", ["/edit", "/accept", "/resolve"])
def test_every_form_says_that_private_parts_were_removed(app, page, path):
    fields = {"/accept": {"status": "proposed"}, "/resolve": {"due": "2031-01-01"}}.get(path, {})
    saved, text = app.capture("Old.", **fields), "New.<private>zq9zq9</private>"
    form = form_of(saved, **{"note" if path == "/resolve" else "content": text})
    assert "private parts were removed" in notice(page, path, **form)
    assert "New." in app.export("jsonl")
    assert "zq9zq9" not in app.export("jsonl")


def test_a_form_from_before_a_move_changes_nothing(app, page):
    saved = app.capture("Mine alone.")
    app.move(saved.id, "repo")
    reply = page.post("/edit", data=form_of(saved, id=saved.address, content="A private word."))
    assert (reply.status_code, "It is now in repo" in reply.text) == (409, True)
    assert contexts(app) == {"Mine alone.": "repo"}


@pytest.mark.parametrize(
    ("source", "to", "gaining", "losing"),
    [
        ("project", "repo", "Everyone who has the repository", "Nobody"),
        ("global", "project", "Nobody", "Your agents in all your other projects"),
    ],
)
def test_a_move_on_this_machine_says_who_gains_and_loses(app, page, source, to, gaining, losing):
    saved = app.capture("One.", context=source)
    shown = page.get("/move", params={"id": saved.id, "to": to}).text
    gains, _, loses = shown.partition("Will gain")[2].partition("Will lose")
    assert gaining in gains
    assert losing in loses
    assert contexts(app) == {"One.": source}


def test_no_form_is_offered_for_an_unknown_context(page):
    assert page.get("/new", params={"context": "+crew/rules"}).status_code == 404


def test_a_move_that_would_do_nothing_is_not_offered(app, page):
    saved = app.capture("One.")
    assert "already in" in page.get("/move", params={"id": saved.id, "to": "project"}).text
    assert "Tick some" in page.get("/move", params={"to": "repo"}).text


@pytest.mark.parametrize("to", ["repo", "project"])
def test_a_correction_of_a_shared_memory_goes_where_its_button_says(app, page, to):
    old = app.capture("Staging runs on port 6001.", context="repo")
    app.conversation("one").prompt("Staging moved to port 7001, remember that")
    (proposal,) = app.list(status="proposed")
    assert f">Accept into {to}" in page.get("/review").text
    assert page.post("/accept", data=form_of(proposal)).status_code == 409
    notice(page, "/accept", **form_of(proposal, to=to))
    assert contexts(app) == {old.content: "repo", proposal.content: to}
    assert app.show(old.id).is_live == (to == "project")


def test_an_edit_of_a_list_does_not_bring_back_what_was_removed_meanwhile(app, page):
    saved = app.capture("One.", tags=["old", "kept"])
    app.amend(saved.id, remove_tags=["old"])
    assert notice(page, "/edit", **form_of(saved, tags="kept\nold\nnew")) == "Saved."
    assert set(app.show(saved.id).tags) == {"kept", "new"}
    same = form_of(app.show(saved.id), tags="new\n\n kept")
    assert notice(page, "/edit", **same) == "Nothing was changed."


def test_a_lesson_for_a_private_memory_does_not_follow_it_to_other_readers(app, page):
    saved = app.capture("One.")
    app.move(saved.id, "repo")
    lesson = {"concept": "zorbat", "terms": "zorbat", "seen": saved.updated_at}
    assert page.post("/teach", data={**lesson, "memory": saved.address}).status_code == 409
    assert (app.show(saved.id).concepts, app.roles.taught()) == ((), ())
