"""Change a role: learn from the store, be taught, and promote what was learned."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from pyroaring import BitMap

from terragraph.disk.documents import set_toml_values
from terragraph.disk.files import (
    PathLike,
    check_in_worktree,
    locked,
    make_private_folder,
    touch_private,
    write_text,
)
from terragraph.disk.watch import Watch
from terragraph.learning import teaching
from terragraph.learning.editing import prose_under, replace_sections
from terragraph.learning.teaching import authored_edit, given_concept, lacking
from terragraph.library.roles.views import role_name
from terragraph.library.workspace import Workspace, operation
from terragraph.model.errors import AccessError, InvalidInputError, RoleNotFoundError
from terragraph.model.fields import FieldCleaner
from terragraph.store.contexts import PROJECT, Context
from terragraph.thesaurus.concept import AUTHORED, LEARNED, SUPPLIED, Concept
from terragraph.thesaurus.matcher import is_family
from terragraph.thesaurus.roles import (
    DEFAULT_ROLE,
    PATH,
    REPO,
    ROLE_FILE,
    SERVER,
    SHIPPED,
    USER,
    Role,
    is_path,
    role_key,
)
from terragraph.thesaurus.stemming import checked_language
from terragraph.thesaurus.text import tokeniser_for

if TYPE_CHECKING:
    from terragraph.learning.related import Relater

ROLES_LOCK = "roles.lock"
_LOCAL = (PROJECT, REPO)


class Learned(NamedTuple):
    """`concepts` are new, and were written into `folders` unless it was a dry run."""

    role: str
    created: bool
    following: bool
    concepts: tuple[Concept, ...]
    related: int
    folders: tuple[str, ...]


class Taught(NamedTuple):
    """`added` are the terms that are new. `file` is None if there were none.

    For a role on a server, `file` is the name of the context that carries it.
    """

    role: str
    created: bool
    concept: str
    added: tuple[str, ...]
    file: str | None


class LearnOptions(NamedTuple):
    related: bool = False
    follow: bool | None = None
    language: str | None = None
    dry_run: bool = False


@operation
def learn(workspace: Workspace, name: PathLike | None, options: LearnOptions) -> Learned:
    role, is_new = _found_or_new(workspace, name)
    language = checked_language(options.language) if options.language else role.language
    # A missing extra or model should stop the command before it has changed anything.
    relater = _relater(workspace) if options.related and not options.dry_run else None
    if not options.dry_run:
        if is_new or language != role.language:
            folder = _own_folder(workspace, role)
        if language != role.language:
            check_in_worktree(path := os.path.join(folder, ROLE_FILE), role.worktree)
            set_toml_values(path, {"language": language})
        _set_following(workspace.views.follow_marker(role), options.follow)
        make_private_folder(workspace.place.home_context.cache_folder)
    indexes = workspace.current_indexes(language)
    view = workspace.views.view_of(role._replace(language=language), [], Watch())
    learners = [workspace.learner(view, index) for index in indexes]
    concepts = [c for each in learners for c in each.learn_all(workspace.progress, options.dry_run)]
    related = sum(map(relater.relate, learners)) if relater else 0
    if not options.dry_run:
        # Compile now what the first query would otherwise have to.
        view.lexicon.prepare()
        workspace.view(name)
    following = os.path.exists(workspace.views.follow_marker(role))
    folders = tuple(learner.vocabulary.folder.path for learner in learners)
    return Learned(role.name, is_new, following, tuple(concepts), related, folders)


def _relater(workspace: Workspace) -> "Relater":
    from terragraph.learning.related import Relater

    return Relater(workspace.progress)


@operation
def teach(
    workspace: Workspace,
    name: PathLike | None,
    concept: str,
    terms: Iterable[str],
    everywhere: bool,
) -> Taught:
    workspace.check_is_user("change a role's own concepts")
    role, is_new = _found_or_new(workspace, name)
    given = _checked_concept(concept, terms, role)
    # To name a folder, or a role that is there to be shared, is to say where it goes.
    is_named = name is not None and role.key != DEFAULT_ROLE
    project = _project_for(
        workspace, role, everywhere or (is_named and role.origin in (PATH, REPO))
    )
    return _write(workspace, role, is_new, given, project)


def _project_for(workspace: Workspace, role: Role, everywhere: bool) -> Context | None:
    """The project that keeps what is taught here. None if the role's own files do."""
    if everywhere or role.origin == SERVER or not workspace.place.is_in_project:
        return None
    return workspace.place.context_for_writing(PROJECT)


@operation
def supply(
    workspace: Workspace,
    name: PathLike | None,
    concept: str,
    terms: tuple[str, ...],
    context_name: str | None,
) -> Concept:
    role = workspace.views.role(name)
    given = _checked_concept(concept, terms, role)
    context = workspace.context_for_writing(context_name)
    if context.remote:
        workspace.teach_context(context, given, SUPPLIED)
    else:
        with workspace.index(context).log.lock():
            teaching.supply(workspace.views.supplied_to(context, role), [given])
    return given


def _checked_concept(name: str, terms: Iterable[str], role: Role) -> Concept:
    name, *terms = (FieldCleaner().text("term", term) for term in (name, *terms))
    return given_concept(name, terms, tokeniser_for(role.language))


@operation
def promote(workspace: Workspace, name: PathLike | None, term: str, everywhere: bool) -> Taught:
    workspace.check_is_user("change a role's own concepts")
    view, indexes = workspace.view(name)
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
    with workspace.reading(indexes):
        for key, index in product(filter(is_family, named[0].keys), indexes):
            terms += index.postings.wordings_of(key, tokeniser, BitMap())
    concept = given_concept(written[0].name, terms, tokeniser)._replace(
        links=tuple(link for each in written for link in each.links),
        related=tuple(entry for each in written for entry in each.related),
    )
    prose = "\n\n".join(filter(None, (prose_under(each.file, each.line) for each in written)))
    project = _project_for(workspace, view.role, everywhere or view.role.origin == PATH)
    taught = _write(workspace, view.role, False, concept, project, prose)
    # Other projects still need what was learned from the contexts that they see too.
    for context in (c for c in workspace.place.contexts() if not project or c.name in _LOCAL):
        for kind in (SUPPLIED, LEARNED):
            if (folder := workspace.views.gathered(view.role, context, kind)) in folders:
                with workspace.index(context).log.lock():
                    folder.refresh(Watch())
                    for each in reversed(folder.concepts(concept.name)):
                        replace_sections(each.file, {each.line: ""})
    return taught


def _write(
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
        folder = _own_folder(workspace, role)
    if project:
        folder = workspace.views.gathered(role, project, AUTHORED).path
    with locked(os.path.join(workspace.place.home, ROLES_LOCK)):
        view = workspace.views.view_of(role, [project] if project else [], Watch())
        own = [each for each in view.thesaurus.folders if each.kind == AUTHORED]
        known = [each for folder in own for each in folder.concepts(concept.name)]
        if not (new := lacking(concept, known) or (concept if prose else None)):
            return Taught(role.name, is_new, known[0].name, (), None)
        path, text = authored_edit(folder, new, known, prose)
        check_in_worktree(path, None if project else role.worktree)
        write_text(path, text, private=bool(project) or role.origin in (USER, SHIPPED))
    return Taught(role.name, is_new, new.name, new.synonyms if known else new.terms, path)


def _write_on_server(workspace: Workspace, role: Role, concept: Concept) -> Taught:
    folders = workspace.views.view_of(role, [], Watch()).thesaurus.folders
    known = [each for folder in folders for each in folder.concepts(concept.name)]
    workspace.teach_context(workspace.place.context_for_writing(role.name), concept, AUTHORED)
    if not (new := lacking(concept, known)):
        return Taught(role.name, False, known[0].name, (), None)
    return Taught(role.name, False, new.name, new.synonyms if known else new.terms, role.name)


def _found_or_new(workspace: Workspace, name: PathLike | None) -> tuple[Role, bool]:
    if name is None:
        with suppress(RoleNotFoundError):
            return workspace.views.role(None), False
    finder, selected = workspace.views.finder(Watch())
    text = workspace.views.full_name(selected if name is None else role_name(name))
    if is_path(text) or finder.knows(text):
        return finder.find(text), False
    if not (key := role_key(text)):
        raise RoleNotFoundError(f"{text!r} cannot name a role. Use letters or digits.")
    return Role(text.strip(), key, USER, os.path.join(workspace.views.user_roles_folder, key)), True


def _own_folder(workspace: Workspace, role: Role) -> str:
    """Where the role's files are written. A shipped role is extended by one of the user's."""
    if role.origin == SERVER or not workspace.place.has_own_files:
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
    folder = os.path.join(workspace.views.user_roles_folder, role.key)
    make_private_folder(folder)
    settings: dict[str, object] = {} if role.name == role.key else {"name": role.name}
    if role.origin == SHIPPED and role.key != DEFAULT_ROLE:
        settings["extends"] = [role.name]
    if settings:
        set_toml_values(os.path.join(folder, ROLE_FILE), settings)
    return folder


def _set_following(marker: str, follow: bool | None) -> None:
    if follow:
        touch_private(marker)
    elif follow is not None:
        with suppress(FileNotFoundError):
            os.remove(marker)
