"""The page says what is so, and loses no edit, whatever has happened since it was drawn."""

import pytest
from browsing import PORTS, go, link, page, press, sign_in, tab
from playwright.sync_api import expect
from servers import RULES

__all__ = ["link", "page", "tab"]


@pytest.mark.parametrize(
    ("label", "field", "mine", "theirs", "named"),
    [
        ("Title", "title", "Mine", "Theirs", "title"),
        ("Due", "due", "2031-01-01", "2031-02-02", "due date"),
        ("Importance", "importance", "High", "Low", "importance"),
    ],
)
def test_the_second_of_two_tabs_is_refused(page, memory, label, field, mine, theirs, named):
    saved, other = memory.capture("One."), page.context.new_page()
    go(page, f"/edit?id={saved.id}")
    other.goto(page.url)
    for each, value, says in ((other, theirs, "Saved."), (page, mine, f"changed the {named}")):
        box = each.locator(f"[name={field}]")
        box.select_option(value) if label == "Importance" else box.fill(value)
        press(each, "Save", says)
    assert getattr(memory.show(saved.id), field) == theirs
    expect(page.locator(f"[name={field}]")).to_have_value(mine)


def test_a_conflict_names_who_edited_and_not_who_starred(tab, crew):
    with crew.memory("ada") as ada:
        saved = ada.capture("One.", context=RULES)
    crew.add(dee="maintainer")
    sign_in(tab, crew, crew.tokens["dee"])
    go(tab, f"/edit?id={saved.id}")
    with crew.memory("bo") as bo:
        bo.amend(saved.id, "Two.")
    with crew.memory("ada") as ada:
        ada.amend(saved.id, favourite=True)
    tab.locator("[name=content]").fill("Three.")
    press(tab, "Save", "bo changed the text")


@pytest.mark.parametrize("button", ["Accept", "Reject"])
def test_a_proposal_that_was_reworded_is_not_settled_unread(page, memory, button):
    saved = memory.capture("Old.", status="proposed")
    go(page, "/review")
    memory.amend(saved.id, "New.")
    press(page, button, "changed the text since you read it")
    assert [(each.content, each.status) for each in memory.list()] == [("New.", "proposed")]


def test_resolving_again_keeps_the_first_note(page, memory):
    saved = memory.capture("Send it.", due="2031-01-01")
    go(page, "/commitments")
    memory.resolve(saved.id, "Sent.")
    page.get_by_label("How it ended").fill("Dropped.")
    press(page, "Resolve", "since you read it")
    assert memory.show(saved.id).resolution == "Sent."


def test_two_answers_to_one_pair_do_not_retire_both(page, memory):
    older, newer = map(memory.capture, PORTS)
    go(page, "/review")
    memory.amend(older.id, status="retired")
    press(page, "Keep only the older", "changed the status")
    assert memory.show(newer.id).is_live


def test_pinned_memories_past_the_budget_are_enabled_all_or_none(page, memory, add):
    add(*({"content": f"{n:02} {'x' * 247}", "pinned": True, "enabled": False} for n in range(20)))
    page.reload()
    page.get_by_label("Select", exact=True).first.check()
    press(page, "Select all")
    press(page, "Enable", "None was enabled. The pinned memories")
    assert memory.count(enabled=True) == 0


def test_a_link_follows_a_move_and_a_transfer(tab, crew):
    crew.call("ada", "create_context", context="@me/drafts")
    with crew.memory("ada") as ada:
        moved, handed = ada.capture("Moved."), ada.capture("Handed over.", context="@me/drafts")
        ada.move(moved.id, RULES)
    crew.call("ada", "transfer", context="@ada/drafts", to="+crew")
    sign_in(tab, crew, crew.tokens["ada"])
    for saved, context in ((moved, RULES), (handed, "+crew/drafts")):
        go(tab, f"/memory?id={saved.address}")
        expect(tab.locator("article .content")).to_have_text(saved.content)
        expect(tab.locator(".banner")).to_have_text(f"This memory is now in {context}.")


@pytest.mark.parametrize(
    ("status", "says"), [(502, "no proper answer (502)"), (200, "no proper"), (413, "too large")]
)
def test_a_proxys_own_page_becomes_a_sentence(page, status, says):
    go(page, "/new")
    body = "<html><head><title>Gateway</title></head><body><center>nginx</center></body></html>"
    page.route("**/new", lambda r: r.fulfill(status=status, body=body, content_type="text/html"))
    page.locator("[name=content]").fill("Typed.")
    press(page, "Save", says)
    expect(page.locator("#toast")).not_to_contain_text("<")
    expect(page.locator("[name=content]")).to_have_value("Typed.")


@pytest.mark.parametrize("item_type", ["Experience", "Goal"])
def test_a_due_date_that_an_edit_adds_reaches_commitments(page, memory, item_type):
    saved = memory.capture("Reach the summit.", item_type=item_type)
    go(page, f"/edit?id={saved.id}")
    page.get_by_label("Due").fill("2020-01-01")
    press(page, "Save", "Saved.")
    page.get_by_role("link", name="Commitments 1").click()
    expect(page.locator(".row")).to_contain_text("overdue")
    press(page, "Resolve", "Resolved")
    expect(page.locator(".empty")).to_be_visible()
    assert memory.show(saved.id).item_type == item_type


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"enabled": False}, "disabled"),
        ({"status": "proposed"}, "proposed"),
        ({"experimental": True}, "experimental"),
    ],
)
def test_ask_shows_a_match_that_is_not_served(page, memory, fields, state):
    memory.capture("We use pnpm.", **fields)
    go(page, "/ask?q=which+package+manager")
    expect(page.locator(".empty")).to_contain_text(f"not served: 1 {state}")
    expect(page.locator(".row")).to_contain_text("We use pnpm.")


def test_a_similar_memory_is_named_and_can_be_replaced(page, memory):
    old = memory.capture("The staging server listens on port 6001.")
    go(page, "/new")
    page.locator("[name=content]").fill("The staging server listens on port 7001.")
    press(page, "Save", "It is close to “The staging server listens on port 6001.”")
    press(page, "Replace it with the new one", "Superseded")
    assert memory.show(old.id).status == "superseded"


def test_starring_keeps_the_ticks_and_the_bar_counts_them(page, add):
    add(*({"content": f"Note {n}."} for n in range(3)))
    page.reload()
    for at in (0, 2):
        page.get_by_label("Select", exact=True).nth(at).check()
    expect(page.locator("#ticked")).to_have_text("2 selected")
    press(page, "Star", "Starred")
    expect(page.locator("[form=many]:checked")).to_have_count(2)
    press(page, "Select all")
    expect(page.locator("#ticked")).to_have_text("3 selected")
    press(page, "Disable", "Disabled 3")
    expect(page.locator("#many")).to_be_hidden()


def test_control_enter_presses_the_button_that_has_the_focus(page, memory):
    memory.capture("Bad.", status="proposed")
    go(page, "/review")
    page.get_by_role("button", name="Reject").press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("Rejected")
    assert memory.count() == 0


def test_a_session_note_shows_its_decisions_in_words(page, memory):
    kept, gone = memory.capture("We use pnpm."), memory.capture("We use yarn.")
    text = f"Goal: Pick a zorbat\nDecisions:\n- {kept.id}\n- {gone.id}\nFiles:\n- a.py"
    note = memory.capture(text, item_type="Session", source="hook")
    memory.forget(gone.id)
    for path in ("/?item_type=Session", "/ask?q=zorbat", f"/memory?id={note.id}"):
        go(page, path)
        expect(page.locator("main")).to_contain_text("- We use pnpm. - (no longer here) Files:")
        expect(page.locator("main")).not_to_contain_text(kept.id)
    page.locator("article").get_by_role("link", name="We use pnpm.").click()
    expect(page.locator("article .content")).to_have_text("We use pnpm.")


def test_the_picture_leaves_out_numbers_and_everyday_words_and_explains_dashes(page, memory):
    for text in ("Keep 14 things for the heron on 8080.", "The heron and the zorbat: 14 things."):
        memory.capture(text)
    for path in ("/graph", "/graph?concept=heron"):
        go(page, path)
        titles = page.locator(".wide a title").all_text_contents()
        names = {each.partition(":")[0] for each in titles}
        assert "zorbat" in names
        assert names.isdisjoint({"14", "8080", "things", "thing"})
    expect(page.locator("figcaption")).to_contain_text("a dashed line")


def test_ticked_memories_are_not_deleted_if_one_was_reworded(page, memory):
    saved = memory.capture("One.")
    memory.amend(memory.capture("Two.").id, favourite=True)
    page.reload()
    page.get_by_label("Select", exact=True).first.check()
    press(page, "Select all")
    memory.amend(saved.id, "Precious.")
    press(page, "Delete", "“Precious.”")
    expect(page.locator("#toast")).to_contain_text("changed the text since you read it")
    assert memory.count() == 2


def test_a_correction_shows_what_it_replaces_and_spares_it_once_reworded(page, memory):
    old, talk = memory.capture("Staging runs on port 6001."), memory.conversation("one")
    talk.prompt("Actually, staging moved to port 7001.")
    talk.turn_ended()
    go(page, "/review")
    expect(page.locator("form .text")).to_have_text(old.content)
    memory.amend(old.id, "Staging runs on port 8001.")
    press(page, "Accept", "changed the text since you read it")
    assert memory.show(old.id).is_live
    page.reload()
    press(page, "Accept", "Accepted")
    assert memory.show(old.id).status == "superseded"
