"""The role that a context carries: concepts that its writers gave it, kept as Markdown."""

import secrets

from sqlalchemy import Connection, select, update

from terragraph.model.errors import ConflictError, InvalidInputError, UnknownNameError
from terragraph.model.fields import FieldCleaner
from terragraph.server import audit, journal
from terragraph.server.quota import check_quota
from terragraph.server.rights import Caller
from terragraph.server.schema import contexts
from terragraph.thesaurus.concept import AUTHORED, SUPPLIED, Concept, name_key
from terragraph.thesaurus.markdown_reader import read_concepts
from terragraph.thesaurus.markdown_writer import render
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE, checked_language
from terragraph.thesaurus.text import tokeniser_for
from terragraph.thesaurus.vocabulary import given_concept


def role(caller: Caller, /, context: str) -> dict[str, str]:
    if found := stored(caller.connection, caller.context(context).id):
        return found
    raise UnknownNameError("That context has just been deleted.")


def stored(connection: Connection, context_id: str) -> dict[str, str] | None:
    version = contexts.c.role_version.label("version")
    columns = select(*contexts.c["authored", "supplied", "language"], version)
    if row := connection.execute(columns.where(contexts.c.id == context_id)).first():
        return {str(name): value for name, value in row._asdict().items()}
    return None


def set_role(
    caller: Caller,
    /,
    context: str,
    markdown: str,
    language: str | None = None,
    kind: str = AUTHORED,
    version: str | None = None,
) -> int:
    """With a `version`, only if the role has not changed since. Returns the number of concepts."""
    key, name, *_ = caller.writable(context)
    journal.lock(caller.connection, key)
    before = role(caller, key)
    if version is not None and version != before["version"]:
        raise ConflictError("Someone has changed this role meanwhile. Copy your text, and reload.")
    markdown = FieldCleaner().text("content", markdown).replace("\0", "")
    if not (concepts := _merged(_read(markdown))) and markdown.strip():
        raise InvalidInputError(
            "That text has no concept. Write a heading such as '# Deployment', and under it "
            "'synonyms:: ship, go live'."
        )
    values = {_checked_kind(kind): markdown}
    if (growth := len(markdown) - len(before[kind])) > 0:
        check_quota(caller.connection, name.partition("/")[0], growth)
    values |= {"language": checked_language(language)} if language else {}
    changed = update(contexts).where(contexts.c.id == key)
    caller.connection.execute(changed.values(**values, role_version=secrets.token_hex(6)))
    audit.record_role_change(caller, key)
    return len(concepts)


def teach(
    caller: Caller,
    /,
    context: str,
    markdown: str,
    kind: str = AUTHORED,
) -> None:
    journal.lock(caller.connection, key := caller.writable(context).id)
    text = role(caller, key)[_checked_kind(kind)]
    known, added = _read(text), _read(FieldCleaner().text("content", markdown))
    if (wanted := _merged(known + added)) == _merged(known):
        return
    text = "\n\n".join(filter(None, (text.rstrip(), "".join(map(render, added)))))
    # Its own layout and prose stay, unless a new heading would change what the old ones mean.
    is_safe = _merged(_read(text)) == wanted
    set_role(caller, key, text if is_safe else "".join(map(render, wanted)), kind=kind)


def _checked_kind(kind: str) -> str:
    if kind not in (AUTHORED, SUPPLIED):
        raise InvalidInputError(f"A context carries {AUTHORED} and {SUPPLIED} concepts.")
    return kind


def _read(markdown: str) -> list[Concept]:
    return read_concepts(markdown, "The role", None)


def _merged(concepts: list[Concept]) -> list[Concept]:
    """One for each name."""
    sections: dict[str, list[Concept]] = {}
    for concept in concepts:
        sections.setdefault(name_key(concept.name), []).append(concept)
    tokeniser = tokeniser_for(DEFAULT_LANGUAGE)
    return [
        given_concept(
            same[0].name, [t for each in same for t in each.synonyms], tokeniser
        )._replace(
            links=tuple(dict.fromkeys(link for each in same for link in each.links)),
            related=tuple(dict.fromkeys(term for each in same for term in each.related)),
        )
        for same in sections.values()
    ]
