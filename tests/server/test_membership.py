"""Offers, the shares that end with a membership, and disabled users."""

import pytest
from servers import RULES

from terragraph import AccessError, ConflictError, UnknownNameError
from terragraph.server.effects import UnconfirmedError

TIPS = {"context": "@cy/tips", "team": "crew"}


def readable(crew, who):
    return {each.name: each.can_write for each in crew.call(who, "contexts")}


def shifts(crew, who, action, **arguments):
    before, user = crew.dump(), crew.service.user_of_token(crew.tokens[who])
    with pytest.raises(UnconfirmedError) as asked:
        crew.service.change(user, action, arguments, "")
    assert crew.dump() == before
    return asked.value.effect.shifts


@pytest.fixture
def offered(crew):
    crew.call("cy", "create_context", context="@me/tips")
    crew.call("cy", "offer", **TIPS)
    return crew


@pytest.fixture
def side(crew):
    """`bo` owns a second team and its context, and is an admin of the first."""
    crew.call("root", "create_team", team="side", owner="bo")
    crew.call("bo", "create_context", context="+side/plans")
    crew.call("ada", "set_member", team="crew", handle="bo", rank="admin")
    return crew


def test_a_member_who_tries_to_share_is_told_to_offer(crew):
    for action, team in (("share", {"team": "crew"}), ("transfer", {"to": "+crew"})):
        with pytest.raises(AccessError, match="context offer"):
            crew.call("cy", action, context="@me/notes", **team)


def test_an_offer_reaches_nobody_until_it_is_accepted(offered):
    assert "@cy/tips" not in readable(offered, "ada")
    assert offered.call("bo", "offers") == []
    offered.call("ada", "accept_offer", **TIPS)
    assert readable(offered, "bo")["@cy/tips"] is False
    assert offered.call("cy", "offers") == []
    with pytest.raises(ConflictError, match="already"):
        offered.call("cy", "offer", **TIPS)


def test_a_later_offer_replaces_the_first_and_a_transfer_ends_those_to_other_teams(offered):
    offered.call("root", "create_team", team="side", owner="bo")
    offered.call("bo", "set_member", team="side", handle="cy")
    offered.call("cy", "offer", context="@me/tips", team="side", transfer=True)
    offered.call("cy", "offer", **TIPS, transfer=True)
    assert offered.call("ada", "accept_offer", **TIPS) == "+crew/tips"
    assert readable(offered, "bo")["+crew/tips"] is True
    assert offered.call("root", "offers") == []


def test_an_offered_transfer_waits_if_the_team_has_taken_that_name_since(crew):
    crew.call("cy", "offer", context="@me/notes", team="crew", transfer=True)
    crew.call("ada", "create_context", context="+crew/notes")
    with pytest.raises(ConflictError, match="already a context"):
        crew.call("ada", "accept_offer", context="@cy/notes", team="crew")
    assert len(crew.call("ada", "offers")) == 1


@pytest.mark.parametrize(
    ("who", "action", "arguments"),
    [
        ("ada", "decline_offer", TIPS),
        ("cy", "decline_offer", TIPS),
        ("ada", "remove_member", {"team": "crew", "handle": "cy"}),
        ("root", "set_user", {"handle": "cy", "disabled": True}),
        ("root", "transfer", {"context": "@cy/tips", "to": "@bo"}),
        ("root", "share", TIPS),
        ("cy", "delete_context", {"context": "@cy/tips"}),
    ],
)
def test_an_offer_that_has_ended_cannot_be_accepted(offered, who, action, arguments):
    offered.call(who, action, **arguments)
    offered.call("ada", "set_member", team="crew", handle="cy")
    with pytest.raises(UnknownNameError, match="no offer"):
        offered.call("ada", "accept_offer", **TIPS)


@pytest.mark.parametrize("who", ["ada", "cy"])
def test_a_share_leaves_the_teams_agents_with_its_owner(offered, who):
    offered.call("ada", "accept_offer", **TIPS)
    offered.laptop("cy", "@me/tips").capture("Herons need boots.", context="@me/tips")
    bo = offered.laptop("bo", "@cy/tips")
    assert bo.retrieve("herons")
    offered.call(who, "remove_member", team="crew", handle="cy")
    offered.call("ada", "set_member", team="crew", handle="cy")
    assert bo.server.sync().removed == ("@cy/tips",)
    with offered.memory("bo") as on_server:
        assert not on_server.retrieve("herons")


def test_leaving_one_team_keeps_ones_shares_with_another(side):
    for team in ("crew", "side"):
        side.call("bo", "share", context="@me/notes", team=team)
    side.call("ada", "remove_member", team="crew", handle="bo")
    assert side.call("bo", "contexts")[-1].shared_with == ("side",)


def test_another_teams_context_goes_with_the_last_member_who_administers_it(side):
    side.call("bo", "share", context="+side/plans", team="crew")
    side.call("bo", "set_member", team="side", handle="cy", rank="admin")
    assert side.call("ada", "remove_member", team="crew", handle="bo") == []
    assert side.call("ada", "remove_member", team="crew", handle="cy") == ["+side/plans"]
    assert "+side/plans" not in readable(side, "ada")


def test_what_an_administrator_shared_between_teams_outlasts_their_members(side):
    side.call("root", "share", context="+side/plans", team="crew")
    side.call("ada", "remove_member", team="crew", handle="bo")
    assert "+side/plans" in readable(side, "ada")


@pytest.mark.parametrize(
    ("action", "arguments"),
    [
        ("create_team", {"team": "side", "owner": "cy"}),
        ("set_member", {"team": "crew", "handle": "cy", "rank": "owner"}),
        ("transfer", {"context": RULES, "to": "@cy"}),
    ],
)
def test_a_disabled_user_cannot_be_made_an_owner(crew, action, arguments):
    crew.call("root", "set_user", handle="cy", disabled=True)
    with pytest.raises(ConflictError, match="@cy is disabled"):
        crew.call("root", action, **arguments)


def test_a_disabled_owner_is_not_left_alone_with_a_team(crew):
    crew.call("ada", "set_member", team="crew", handle="bo", rank="owner")
    crew.call("root", "set_user", handle="bo", disabled=True)
    for action, rank in (("remove_member", {}), ("set_member", {"rank": "admin"})):
        with pytest.raises(ConflictError, match="not disabled"):
            crew.call("ada", action, team="crew", handle="ada", **rank)


def test_a_team_whose_only_owner_is_disabled_can_be_given_another(crew):
    crew.call("root", "set_user", handle="ada", disabled=True)
    crew.call("root", "set_member", team="crew", handle="cy", rank="maintainer")
    crew.call("root", "set_member", team="crew", handle="bo", rank="owner")
    crew.call("bo", "remove_member", team="crew", handle="ada")
    assert crew.call("bo", "teams")[0].members == {"bo": "owner", "cy": "maintainer"}


def test_someone_who_still_reads_through_another_team_is_not_said_to_lose(side):
    side.call("bo", "set_member", team="side", handle="cy")
    side.call("bo", "share", context="+side/plans", team="crew")
    (loss,) = shifts(side, "bo", "unshare", context="+side/plans", team="crew")
    assert loss == (("ada",), 0, False, ("read",), ("+side/plans",))


def test_an_effect_names_no_stranger_and_no_private_context(crew):
    crew.add(eve=None)
    crew.call("root", "create_team", team="side", owner="eve")
    crew.call("root", "share", context=RULES, team="side")
    (loss,) = shifts(crew, "ada", "unshare", context=RULES, team="side")
    assert (loss.people, loss.strangers) == ((), 1)
    (loss,) = shifts(crew, "root", "set_user", handle="eve", disabled=True)
    assert (loss.people, loss.contexts) == (("eve",), (RULES,))


def test_a_transfer_that_could_not_be_accepted_cannot_be_offered(crew):
    crew.call("ada", "create_context", context="+crew/notes")
    with pytest.raises(ConflictError, match=r"already a context \+crew/notes"):
        crew.call("cy", "offer", context="@me/notes", team="crew", transfer=True)
    assert crew.call("ada", "offers") == []
