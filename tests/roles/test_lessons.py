"""Previewing a lesson, and listing and removing what a server's context was taught."""

import pytest
from conftest import texts
from servers import RULES

import terragraph


@pytest.mark.parametrize("concept", ["Package manager", "pnpm", "Unheard of"])
def test_a_preview_has_the_memories_that_a_prompt_then_gets(memory, concept):
    for text in ("We use pnpm.", "The old site is built with yarn.", "Herons nest here."):
        memory.capture(text)
    memory.capture("Try pnpm 10.", enabled=False)
    effect = memory.roles.preview(None, concept, ["ok"])
    assert effect.everyday == ("ok",)
    memory.roles.teach(None, concept, ["ok"])
    assert {e.content for e in effect.memories} == set(texts(memory.apply("ok go ahead").hits))


def test_a_term_is_removed_from_a_carried_role_through_a_replica(crew):
    with crew.laptop("bo") as bo, crew.laptop("cy") as cy:
        bo.roles.teach(RULES, "Heron", ["wader"])
        bo.roles.teach(RULES, "Heron", ["zorbat"])
        assert [each.terms for each in bo.roles.taught(RULES)] == [("Heron", "wader", "zorbat")]
        with pytest.raises(terragraph.AccessError):
            cy.roles.remove(RULES, "Heron")
        with pytest.raises(terragraph.UnknownNameError, match="'egret'"):
            bo.roles.remove(RULES, "Heron", ["egret"])
        assert bo.roles.remove(RULES, "Heron", ["zorbat"]).terms == ("zorbat",)
        assert [each.terms for each in bo.roles.taught(RULES)] == [("Heron", "wader")]
    assert "zorbat" not in crew.call("cy", "role", context=RULES)["authored"]
