"""Take taught terms and concepts out of Markdown files, and leave the rest as it is."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from terragraph.disk.files import Watch, check_in_worktree, locked, read_text, write_text
from terragraph.model.errors import AccessError, InvalidInputError, UnknownNameError
from terragraph.roles.authored import ROLES_LOCK
from terragraph.thesaurus.concept import AUTHORED, SUPPLIED, Concept, name_key
from terragraph.thesaurus.folder import MAX_FILE_BYTES, ConceptFolder
from terragraph.thesaurus.markdown_reader import read_concepts
from terragraph.thesaurus.role_finder import SERVER, SHIPPED, Role
from terragraph.thesaurus.term_lists import without_terms
from terragraph.workspace.workspace import Workspace

_LINE = r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+"
_LIST_LINE = (
    r"(?is)(?P<bullet>\s*(?:[-*+] )?)"
    r"(?P<key>\[?[*_]*(?:synonyms?|alias|aliases|related)[*_]* ?::?(?:\*\*|\])?)?"
    r"(?P<terms>.*?)(?P<end>\s*)"
)


class Removed(NamedTuple):
    """`terms` were taken out of `files`. They include the name if the whole concept went."""

    role: str
    concept: str
    terms: tuple[str, ...]
    files: tuple[str, ...]


def own_folders(workspace: Workspace, role: Role, *, with_files: bool) -> set[str]:
    """Where what people teach the role is kept: with a project, or in the role's own files."""
    contexts = workspace.location.contexts()
    own = {workspace.views.gathered(role, context, AUTHORED).path for context in contexts}
    return own | {role.path} if with_files and role.path and role.origin != SHIPPED else own


def remove_taught(
    workspace: Workspace, role: Role, given: Concept, *, from_own_files: bool, keep_supplied: bool
) -> Removed:
    if not workspace.location.roles_folder:
        raise AccessError("A role on a server is changed with `terragraph context role`.")
    if role.origin == SERVER:
        return _remove_through_replica(workspace, role, given)
    contexts, views = workspace.location.contexts(), workspace.views
    own = own_folders(workspace, role, with_files=from_own_files)
    with locked(os.path.join(workspace.location.home, ROLES_LOCK)), ExitStack() as locks:
        # Captures add to the supplied concepts under their context's lock.
        for context in contexts:
            if os.path.isdir(os.path.join(context.folder, SUPPLIED)):
                locks.enter_context(context.log().lock())
        folders = views.view_of(role, contexts, Watch()).thesaurus.folders
        editable = [
            each
            for each in folders
            if each.path in own or (each.kind == SUPPLIED and not keep_supplied)
        ]
        places = [(each, c) for each in editable for c in each.concepts(given.name)]
        going = set(map(name_key, given.synonyms))
        written = {name_key(term): term for _, each in places for term in each.terms}
        if not places or going - written.keys():
            raise _not_taught(role, given, folders, going - written.keys())
        # Every edit is worked out first, so that a refusal changes nothing.
        changing = (each for _, each in places if not going or _has(each, going))
        edits = {each.file: _edited_file(each, going) for each in changing}
        for path in edits:
            if role.path and path.startswith(role.path):
                check_in_worktree(path, role.worktree)
        for path, text in edits.items():
            if text.strip():
                write_text(path, text, private=not role.path or not path.startswith(role.path))
            else:
                os.remove(path)
    terms = tuple(term for key, term in written.items() if not going or key in going)
    return Removed(role.name, places[0][1].name, terms, tuple(edits))


def _remove_through_replica(workspace: Workspace, role: Role, given: Concept) -> Removed:
    from terragraph.sync.pull import take_role
    from terragraph.sync.replicas import connection_of

    context, server = workspace.location.context_for_writing(role.name), connection_of(workspace)
    removed = remove_carried(server.call, role.name, given)
    take_role(workspace, context, server.call("role", context=context.server_id))
    return removed


def remove_carried(call: Callable[..., Any], context: str, given: Concept) -> Removed:
    """From the role that a server's context carries. `call` runs one of the server's actions."""
    carried, going = call("role", context=context), set(map(name_key, given.synonyms))
    concepts = read_concepts(carried[AUTHORED], f"The role of {context}", None)
    places = [each for each in concepts if name_key(each.name) == name_key(given.name)]
    written = {name_key(term): term for each in places for term in each.terms}
    if not places or going - written.keys():
        named = next((t for t in given.synonyms if name_key(t) not in written), given.name)
        raise UnknownNameError(f"Nobody has taught {named!r} to the role of {context}.")
    text = _edited(carried[AUTHORED], None, places[0], going)
    call("set_role", context=context, markdown=text, version=carried["version"])
    terms = tuple(term for key, term in written.items() if not going or key in going)
    return Removed(context, places[0].name, terms, (context,))


def _has(concept: Concept, keys: set[str]) -> bool:
    return not keys.isdisjoint(map(name_key, concept.terms))


def _not_taught(
    role: Role, given: Concept, folders: list[ConceptFolder], missing: set[str]
) -> UnknownNameError:
    named = next((term for term in given.synonyms if name_key(term) in missing), given.name)
    message = f"The role {role.name!r} was not taught {named!r} here."
    for concept in (each for folder in folders for each in folder.concepts(given.name)):
        if _has(concept, {name_key(named)}):
            is_own = role.origin != SHIPPED and role.path and concept.file.startswith(role.path)
            step = " Add --everywhere to remove it from there." if is_own else ""
            return UnknownNameError(f"{message} It comes from {concept.file}.{step}")
    return UnknownNameError(f"{message} `terragraph role show` lists its concepts.")


def _edited_file(concept: Concept, going: set[str]) -> str:
    path = concept.file
    stem = os.path.splitext(os.path.basename(path))[0] if concept.kind == AUTHORED else None
    if not path.casefold().endswith(".md"):
        raise _needs_a_person(concept)
    return _edited(read_text(path, MAX_FILE_BYTES), stem, concept, going)


def _needs_a_person(concept: Concept) -> InvalidInputError:
    return InvalidInputError(
        f"{concept.file}, line {concept.line}: this cannot be removed without changing more, for "
        "example because the file's name is a term too. Edit, rename or delete the file."
    )


def _edited(markdown: str, stem: str | None, concept: Concept, going: set[str]) -> str:
    """The text less those terms, or less the concept if there are none.

    People write lists in many ways, so the reader itself judges each change.
    """
    path, name = concept.file, name_key(concept.name)

    def read(lines: list[str]) -> list[Concept]:
        text = "".join(lines)
        return read_concepts(text, path, stem) if text.strip() else []

    before = read(lines := re.findall(_LINE, markdown))
    unwanted = {p for p in _pairs(before) if p[0] == name and (not going or p[1] in going)}
    wanted = _pairs(before) - unwanted
    if not going and len(before) == 1 and _has_no_notes(lines, concept):
        return ""
    changed = list(lines)
    for at, each in enumerate(before):
        if name_key(each.name) == name:
            end = before[at + 1].line - 1 if before[at + 1 :] else len(lines)
            for number in range(each.line - 1 if at else 0, end):
                is_heading = number == each.line - 1 and lines[number].lstrip("- ").startswith("#")
                terms = going or {term for _, term in unwanted}
                line = _less(lines[number], terms, is_whole=not going)
                changed[number] = "" if is_heading and not going else line
    after = read(changed)
    if not unwanted or _pairs(after) & unwanted or not wanted <= _pairs(after):
        raise _needs_a_person(concept)
    for number, line in enumerate(lines):
        # A line of prose or code that only looks like a list of terms stays.
        if changed[number] != line and (going or "::" not in line):
            restored = [*changed[:number], line, *changed[number + 1 :]]
            if number != concept.line - 1 and _pairs(read(restored)) == _pairs(after):
                changed = restored
    return "".join(changed)


def _pairs(concepts: list[Concept]) -> set[tuple[str, str]]:
    return {(name_key(each.name), name_key(term)) for each in concepts for term in each.terms}


def _has_no_notes(lines: list[str], concept: Concept) -> bool:
    terms = set(map(name_key, concept.terms))
    rest = (
        line for number, line in enumerate(lines, 1) if number != concept.line or "#" not in line
    )
    return not any(_less(line, terms, is_whole=True).strip() for line in rest)


def _less(line: str, going: set[str], *, is_whole: bool) -> str:
    found = re.fullmatch(_LIST_LINE, line)
    assert found
    if found["key"] and is_whole:
        return ""
    terms = without_terms(found["terms"], lambda term: name_key(term) in going)
    if terms == found["terms"]:
        return line
    start = found["bullet"] + (found["key"] or "")
    return start + terms + found["end"] if terms or found["key"] else ""
