"""The Activity view, and what it brings to Review."""

from browsing import HOSTILE, go, link, page, press, tab
from playwright.sync_api import expect

__all__ = ["link", "page", "tab"]


def test_activity_shows_what_was_given_and_why_and_what_failed(page, memory):
    page.get_by_role("link", name="Activity").click()
    expect(page.locator(".empty")).to_contain_text("given nothing here yet")
    memory.capture("Never force-push.", pinned=True)
    memory.capture("Keep handlers thin.", paths=["src/*.py"])
    saved = memory.capture(f"We use pnpm. {HOSTILE} {'W' * 200}")
    talk = memory.conversation("one")
    talk.start()
    talk.edited(["src/app.py"])
    talk.prompt("Should I use pnpm here?")
    memory.log_hook_error("prompt", HOSTILE)
    page.set_viewport_size({"width": 340, "height": 700})
    go(page, "/activity?page=9")
    expect(page.locator(".warning")).to_contain_text(HOSTILE)
    expect(page.locator(".why")).to_contain_text(["It matched", "applies to src/*.py", "is pinned"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    press(page, "Not useful here", "Marked")
    press(page, "Reinforce", "Reinforced")
    assert len(memory.show(saved.id).reinforced) == 1
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)


def test_a_memory_that_is_often_of_no_use_appears_in_review_until_it_is_kept(page, memory):
    memory.capture("We use pnpm.")
    for number in range(3):
        memory.conversation(str(number)).prompt("Should I use pnpm here?")
    go(page, "/activity")
    for number in range(3):
        assert memory.review().unhelpful == ()
        page.get_by_role("button", name="Not useful here").nth(number).click()
        expect(page.locator("[aria-pressed=true]")).to_have_count(number + 1)
    page.get_by_role("link", name="Review").click()
    expect(page.locator(".unhelpful")).to_contain_text("marked as not useful 3 times")
    press(page, "Keep", "Kept")
    expect(page.locator(".empty")).to_be_visible()
