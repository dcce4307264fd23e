"""Where a concept that a person teaches is written, and how."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count, product
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.disk.documents import set_toml_values
from terragraph.disk.files import (
    PathLike,
    Watch,
    check_in_worktree,
    locked,
    make_private_folder,
    read_text,
    write_text,
)
from terragraph.graph.index import Index, reading
from terragraph.model.errors import AccessError, InvalidInputError, RoleNotFoundError
from terragraph.model.fields import FieldCleaner
from terragraph.model.names import PROJECT
from terragraph.store.contexts import Context
from terragraph.thesaurus.concept import (
    AUTHORED,
    LEARNED,
    MARKDOWN_SUFFIXES,
    SUPPLIED,
    Concept,
    name_key,
)
from terragraph.thesaurus.folder import MAX_FILE_BYTES
from terragraph.thesaurus.markdown_writer import prose_under, render, replace_sections, with_lines
from terragraph.thesaurus.matcher import is_family
from terragraph.thesaurus.role_finder import (
    DEFAULT_ROLE,
    ROLE_FILE,
    SERVER,
    SHIPPED,
    USER,
    Role,
    is_path,
    role_key,
)
from terragraph.thesaurus.text import tokeniser_for
from terragraph.thesaurus.vocabulary import given_concept, lacking
from terragraph.workspace.role_views import RoleView, role_name
from terragraph.workspace.workspace import Workspace

ROLES_LOCK = "roles.lock"


class Taught(NamedTuple):
    """`added` are the terms that are new. `file` is None if there were none.

    For a role on a server, `file` is the name of the context that carries it.
    """

    role: str
    created: bool
    concept: str
    added: tuple[str, ...]
    file: str | None


def project_for(workspace: Workspace, role: Role, everywhere: bool) -> Context | None:
    """The project that keeps what is taught here. None if the role's own files do."""
    if everywhere or role.origin == SERVER or not workspace.location.is_in_project:
        return None
    return workspace.location.context_for_writing(PROJECT)


def checked_concept(name: str, terms: Iterable[str], role: Role) -> Concept:
    name, *terms = (FieldCleaner().text("term", term) for term in (name, *terms))
    return given_concept(name, terms, tokeniser_for(role.language))


def write_concept(
    workspace: Workspace,
    role: Role,
    is_new: bool,
    concept: Concept,
    project: Context | None,
    prose: str = "",
) -> Taught:
    if role.origin == SERVER:
        return _write_on_server(workspace, role, concept)
    if is_new or not project:
        folder = own_folder(workspace, role)
    if project:
        folder = workspace.views.gathered(role, project, AUTHORED).path
    with locked(os.path.join(workspace.location.home, ROLES_LOCK)):
        view = workspace.views.view_of(role, [project] if project else [], Watch())
        own = [each for each in view.thesaurus.folders if each.kind == AUTHORED]
        known = [each for folder in own for each in folder.concepts(concept.name)]
        if not (new := lacking(concept, known) or (concept if prose else None)):
            return Taught(role.name, is_new, known[0].name, (), None)
        # A file goes with the clone that wrote it, so it must not hold another clone's terms.
        places = [
            c for c in known if not project or workspace.location.is_saved_here(project, c.file)
        ]
        path, text = authored_edit(folder, new, places, prose)
        check_in_worktree(path, None if project else role.worktree)
        write_text(path, text, private=bool(project) or role.origin in (USER, SHIPPED))
        if project:
            workspace.location.note_saved(project, [os.path.relpath(path, project.folder)])
    return Taught(role.name, is_new, new.name, new.synonyms if known else new.terms, path)


def _write_on_server(workspace: Workspace, role: Role, concept: Concept) -> Taught:
    folders = workspace.views.view_of(role, [], Watch()).thesaurus.folders
    known = [each for folder in folders for each in folder.concepts(concept.name)]
    workspace.writer(workspace.location.context_for_writing(role.name)).teach(
        concept, AUTHORED, role
    )
    if not (new := lacking(concept, known)):
        return Taught(role.name, False, known[0].name, (), None)
    return Taught(role.name, False, new.name, new.synonyms if known else new.terms, role.name)


def found_or_new(workspace: Workspace, name: PathLike | None) -> tuple[Role, bool]:
    if name is None:
        with suppress(RoleNotFoundError):
            return workspace.views.role(None), False
    finder, selected = workspace.views.finder(Watch())
    text = workspace.views.full_name(selected if name is None else role_name(name))
    if is_path(text) or finder.knows(text):
        return finder.find(text), False
    if not (key := role_key(text)):
        raise RoleNotFoundError(f"{text!r} cannot name a role. Use letters or digits.")
    return Role(
        text.strip(), key, USER, os.path.join(workspace.location.roles_folder or "", key)
    ), True


def own_folder(workspace: Workspace, role: Role) -> str:
    """Where the role's files are written. A shipped role is extended by one of the user's."""
    if role.origin == SERVER or not (roles_folder := workspace.location.roles_folder):
        raise AccessError(
            "On a server, only the role of a context can be changed: by teaching it, or with "
            "`terragraph context role`."
        )
    if role.path and role.origin != SHIPPED and os.path.exists(role.path):
        if not os.path.isdir(role.path):
            raise InvalidInputError(
                f"The role {role.name!r} is a single file. Move it into a folder to add to it."
            )
        return role.path
    folder = os.path.join(roles_folder, role.key)
    make_private_folder(folder)
    settings: dict[str, object] = {} if role.name == role.key else {"name": role.name}
    if role.origin == SHIPPED and role.key != DEFAULT_ROLE:
        settings["extends"] = [role.name]
    if settings:
        set_toml_values(os.path.join(folder, ROLE_FILE), settings)
    return folder


def authored_edit(
    folder: str, concept: Concept, known: list[Concept], prose: str
) -> tuple[str, str]:
    """A file of the role, and its text with the concept added and nothing else changed.

    It goes under the concept's own heading if it can. Otherwise it gets a new file, since sections
    of one name add up.
    """
    section = (render(concept).rstrip() + f"\n\n{prose}").rstrip()
    for place in known:
        is_markdown = place.file.casefold().endswith(MARKDOWN_SUFFIXES)
        if place.file.startswith(os.path.join(folder, "")) and is_markdown:
            before = read_text(place.file, MAX_FILE_BYTES)
            after = with_lines(before, {place.line: section.partition("\n")[2]}) if before else ""
            expected = _terms_in(before, place.file) | {
                (name_key(place.name), name_key(t)) for t in (*concept.terms, *concept.links)
            }
            if _terms_in(after, place.file) == expected:
                return place.file, after
    # The file's name is a term too, so it must not be a shorter or different word.
    stem = role_key(concept.name)
    # Windows keeps some names for devices, and a role may reach it through git.
    is_reserved = re.fullmatch(r"readme|logseq|con|prn|aux|nul|(?:com|lpt)\d", stem)
    if name_key(stem) != name_key(concept.name) or is_reserved:
        stem = f"concept-{stem}".rstrip("-")
    subfolders = chain(["", "taught"], (f"taught-{number}" for number in count(2)))
    paths = (os.path.join(folder, subfolder, f"{stem}.md") for subfolder in subfolders)
    return next(path for path in paths if not os.path.lexists(path)), section + "\n"


def _terms_in(text: str, path: str) -> set[tuple[str, str]]:
    from terragraph.thesaurus.markdown_reader import read_concepts

    concepts = read_concepts(text, path, os.path.splitext(os.path.basename(path))[0])
    # A note that gained `synonyms::` would lose the links in its prose.
    return {(name_key(c.name), name_key(term)) for c in concepts for term in (*c.terms, *c.links)}


def gathered_concept(view: RoleView, indexes: list[Index], term: str) -> tuple[Concept, str]:
    """A learned or supplied concept as it would be authored, and its owner's notes on it."""
    tokeniser = view.thesaurus.tokeniser
    named = [each for each in view.thesaurus.named(term) if each.kind in (LEARNED, SUPPLIED)]
    folders = [each for each in view.thesaurus.folders if each.kind in (LEARNED, SUPPLIED)]
    if not (written := [c for folder in folders if named for c in folder.concepts(named[0].name)]):
        raise InvalidInputError(
            f"The role {view.role.name!r} has learned no concept {term!r}. "
            "`terragraph role show` lists its concepts."
        )
    terms = [term for concept in written for term in concept.synonyms]
    # An authored term does not stand for derived words, so those in use are spelled out.
    with reading(indexes):
        for key, index in product(filter(is_family, named[0].keys), indexes):
            terms += index.postings.wordings_of(key, tokeniser, BitMap())
    concept = given_concept(written[0].name, terms, tokeniser)._replace(
        links=tuple(link for each in written for link in each.links),
        related=tuple(entry for each in written for entry in each.related),
    )
    return concept, "\n\n".join(filter(None, (prose_under(c.file, c.line) for c in written)))


def remove_gathered(workspace: Workspace, view: RoleView, context: Context, name: str) -> None:
    for kind in (SUPPLIED, LEARNED):
        if (folder := workspace.views.gathered(view.role, context, kind)) in view.thesaurus.folders:
            with context.log().lock():
                folder.refresh(Watch())
                for each in reversed(folder.concepts(name)):
                    replace_sections(each.file, {each.line: ""})
