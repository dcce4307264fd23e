"""Teaching a wording on the page: pick, preview, teach, and take it back."""

import pytest
from browsing import HOSTILE, go, link, page, press, tab
from conftest import texts
from playwright.sync_api import expect

__all__ = ["link", "page", "tab"]

PNPM = f"We use pnpm. {HOSTILE}"


@pytest.fixture
def teaching(page, memory):
    memory.capture(PNPM)
    memory.capture("Herons nest by the pond.")
    go(page, "/ask?q=ok, which zorbat?")
    page.get_by_role("link", name="Teach a wording").click()
    return page


def pick(page, name):
    with page.expect_response("**/teach?*"):
        page.get_by_label(name, exact=name.islower()).click()
    expect(page.locator("form[aria-busy]")).to_have_count(0)


def test_only_the_picked_words_are_taught_and_undo_takes_them_back(teaching, memory):
    expect(teaching.locator(".words :checked")).to_have_count(0)
    pick(teaching, "zorbat")
    teaching.get_by_label("Means the concept").fill("pnpm")
    press(teaching, "Preview")
    expect(teaching.locator("[data-preview] .text")).to_have_text([PNPM])
    assert memory.roles.taught() == ()
    press(teaching, "Teach", "zorbat")
    expect(teaching.locator(".hit mark")).to_have_text(["pnpm"])
    assert memory.apply("ok go ahead").hits == ()
    press(teaching, "Undo", "Removed")
    assert (memory.roles.taught(), texts(memory.retrieve("zorbat"))) == ((), [])


def test_undo_leaves_what_was_taught_before(teaching, memory):
    memory.roles.teach(None, "pnpm", ["fetcher"])
    go(teaching, "/teach?concept=pnpm&terms=zorbat, fetcher")
    press(teaching, "Teach", "now has: zorbat.")
    press(teaching, "Undo", "Removed: zorbat.")
    assert [each.terms for each in memory.roles.taught()] == [("pnpm", "fetcher")]


def test_an_everyday_word_gets_a_warning_and_typing_withdraws_the_preview(teaching):
    teaching.get_by_label("Means the concept").fill("pnpm")
    pick(teaching, "ok")
    expect(teaching.locator("[data-preview] .warning")).to_contain_text("ok is an everyday")
    expect(teaching.get_by_role("button", name="Teach it anyway")).to_be_visible()
    teaching.get_by_label("Means the concept").fill("heron")
    expect(teaching.locator("[data-preview]")).to_have_count(0)


def test_neighbouring_words_make_one_phrase(teaching):
    go(teaching, "/teach?q=the red phone or pager&word=1&word=2&word=4&concept=pnpm")
    expect(teaching.locator("[data-preview] q")).to_have_text(["red phone", "pager"])


@pytest.mark.parametrize("button", ["Undo", "Remove"])
def test_a_wording_leads_to_one_memory_until_it_is_removed(teaching, memory, button):
    pick(teaching, "zorbat")
    pick(teaching, "Herons nest")
    expect(teaching.locator("[data-preview]")).to_contain_text("lead to 1 memory")
    press(teaching, "Teach", "It leads to the memory")
    assert texts(memory.apply("where is the zorbat?").hits) == ["Herons nest by the pond."]
    if button == "Remove":
        teaching.get_by_role("link", name="What was taught").click()
    press(teaching, button, "Removed: zorbat")
    assert texts(memory.retrieve("zorbat")) == []
    assert memory.roles.taught() == ()


@pytest.mark.parametrize("button", ["Undo", "Remove"])
def test_taking_a_concept_back_leaves_what_was_saved_with_a_memory(teaching, memory, button):
    saved = memory.capture("Tag it first.", concepts=["Shipping: quuxle"])
    go(teaching, "/teach?concept=Shipping&terms=zorbat")
    press(teaching, "Teach", "zorbat")
    if button == "Remove":
        go(teaching, "/taught")
    press(teaching, button, "Removed: Shipping, zorbat.")
    assert memory.show(saved.id).concepts == ("Shipping",)
    assert [texts(memory.retrieve(each)) for each in ("zorbat", "quuxle")] == [[], [saved.content]]


@pytest.mark.parametrize("button", ["Undo", "Remove"])
def test_taking_a_concept_back_spares_a_wording_that_was_taught_since(teaching, memory, button):
    go(teaching, "/teach?concept=pnpm&terms=zorbat")
    press(teaching, "Teach", "zorbat")
    if button == "Remove":
        go(teaching, "/taught")
    memory.roles.teach(None, "pnpm", ["fetcher"])
    press(teaching, button, "has since been taught fetcher")
    assert [each.terms for each in memory.roles.taught()] == [("pnpm", "zorbat", "fetcher")]
