"""The public names are typed and documented."""

import inspect
import typing

import pytest

import terragraph
from terragraph.agents import installing
from terragraph.model.memory import STORED_FIELDS

CLASSES = [
    each
    for each in map(terragraph.__getattr__, terragraph.__all__)
    if inspect.isclass(each) and each is not terragraph.Network
]


def members_of(kind):
    for name, member in vars(kind).items():
        function = member.fget if isinstance(member, property) else member
        if inspect.isfunction(function) and not name.startswith("_"):
            yield function


CALLS = [terragraph.open, installing.install, installing.uninstall, installing.check_installations]
CALLS += [member for kind in CLASSES for member in members_of(kind)]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__qualname__)
def test_a_call_has_a_docstring_and_type_hints_that_resolve(call):
    parameters = set(inspect.signature(call).parameters) - {"self"}
    assert set(typing.get_type_hints(call)) == {*parameters, "return"}
    assert call.__doc__


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_a_class_has_a_docstring_of_its_own_and_type_hints_that_resolve(kind):
    typing.get_type_hints(kind)
    assert not kind.__doc__.startswith(f"{kind.__name__}(")


def test_statuses_types_and_reasons_are_literals():
    hints = typing.get_type_hints(terragraph.Memory)
    assert "superseded" in typing.get_args(hints["status"])
    assert "Decision" in typing.get_args(hints["item_type"])
    assert "below_bar" in typing.get_args(typing.get_type_hints(terragraph.Miss)["reason"])


def test_the_fields_that_a_caller_can_set_are_those_that_have_an_option():
    with_option = {name for name, stored in STORED_FIELDS.items() if stored.options}
    assert terragraph.Fields.__optional_keys__ == {*with_option, "details"}


def test_an_empty_answer_is_no_empty_text(memory):
    answer = memory.retrieve("volcanic eruption")
    assert answer == []
    assert answer != ""
    assert answer != b""


def test_every_public_name_exists_and_errors_share_one_root():
    public = [getattr(terragraph, name) for name in terragraph.__all__]
    errors = [each for each in public if isinstance(each, type) and issubclass(each, Exception)]
    assert len(errors) > 5
    assert all(issubclass(each, terragraph.TerragraphError) for each in errors)
