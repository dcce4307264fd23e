"""When a clone leaves a project, take what was saved in it to its new project."""

import os
import shutil
from contextlib import suppress
from glob import glob

from terragraph.disk.files import make_private_folder, replacing
from terragraph.graph.index import Index
from terragraph.memories.move import copy_supplied
from terragraph.model.events import fold, is_forgotten, lacking_events, renamed, was_moved
from terragraph.model.names import PROJECT, REPO
from terragraph.model.text import counted
from terragraph.store.clones import EARLIER
from terragraph.store.contexts import PAST_FOLDER, Context
from terragraph.store.log import line_of
from terragraph.store.projects import UNLISTED, Handover, Projects
from terragraph.store.settings import SETTINGS_FILE
from terragraph.store.usage import Usage
from terragraph.thesaurus.concept import AUTHORED, SUPPLIED
from terragraph.workspace.caches import Caches
from terragraph.workspace.protocols import Eraser

# These belong to no one memory, and the clone had the use of them until now.
_INHERITED = (SETTINGS_FILE, f"{REPO}/{SUPPLIED}", f"{REPO}/{PAST_FOLDER}")


def finish_handovers(caches: Caches, eraser: Eraser) -> None:
    """The next call completes a handover that was cut short."""
    projects = caches.location.projects
    with projects.lock():
        for handover in projects.handovers():
            contexts = (Context(PROJECT, projects.folder_of(each)) for each in handover[1:3])
            source, target = map(caches.index, contexts)
            first, second = sorted((source, target), key=lambda index: index.context.folder)
            with first.writing(), second.writing():
                staying = _hand_over(caches, eraser, handover, source, target)
            if staying:
                notice = _notice(handover, staying, _are_others_gone(projects, handover))
                projects.leave_notice(handover.target, handover.clone, notice)
            os.remove(handover.file)
            caches.views.forget()


def _are_others_gone(projects: Projects, handover: Handover) -> bool:
    left = projects.read(handover.source)
    return bool(left and left.clones and projects.has_lost_its_folders(left))


def _notice(handover: Handover, staying: int, are_others_gone: bool) -> str:
    whose = "an earlier clone, whose folder is gone," if are_others_gone else "other clones"
    return (
        "This clone's origin has changed, so it has left its project with what was saved in it. "
        f"{counted(staying, 'memory', 'memories')} of {whose} stayed. If it is still the same "
        f"project, `terragraph context link {handover.source}` goes back to what stayed."
    )


def _hand_over(
    caches: Caches, eraser: Eraser, handover: Handover, source: Index, target: Index
) -> int:
    """Returns the number of memories that stay behind."""
    projects = caches.location.projects
    own = projects.saved_in(handover.source, handover.clone)
    theirs = set[str]().union(*(projects.saved_in(handover.source, c) for c in handover.others))
    listed = projects.saved_anywhere(handover.source)
    # What no list has is another's if that clone is older than the lists, or was here before.
    is_claimed = (
        UNLISTED in listed or EARLIER in handover.others or _are_others_gone(projects, handover)
    )
    takes_unlisted = UNLISTED in own or not is_claimed

    def goes(key: str) -> bool:
        return key in own or not handover.others or (takes_unlisted and key not in listed)

    def stays(key: str) -> bool:
        """What nobody is known to have saved may be any clone's, so each keeps a copy."""
        return key in theirs or (bool(handover.others) and key not in own)

    lines, going, arrived, staying = [], [], [], 0
    for _, events in source.records.all():
        key, memory = events[0]["memory"], fold(events)
        if not memory:
            # What was forgotten must not return there from an export either.
            is_erased = is_forgotten(events) and not was_moved(events)
            if is_erased and not target.records.events_of(key):
                lines.append(line_of(events[0]))
        elif goes(key):
            new_id, known = target.records.arrival(events)
            lines += map(line_of, lacking_events(known, renamed(events, new_id)))
            if day := Usage(source.context.folder).last_used(key):
                Usage(target.context.folder).note(new_id, day)
            going.append(memory)
            arrived.append(new_id)
        else:
            staying += 1
    for name in _INHERITED:
        _copy_missing(*(os.path.join(each.context.folder, name) for each in (source, target)))
    taught = [name for name in _taught_files(source.context.folder) if goes(name)]
    for name in taught:
        # Concepts of one name add up, so it can lie beside a file of the same name.
        folder, base = os.path.split(os.path.join(target.context.folder, name))
        beside = handover.clone if os.path.exists(os.path.join(folder, base)) else ""
        _copy_missing(
            os.path.join(source.context.folder, name), path := os.path.join(folder, beside, base)
        )
        arrived.append(os.path.relpath(path, target.context.folder))
    projects.note_saved(handover.target, handover.clone, arrived)
    if lines:
        target.append(lines, all_or_none=True)
    copy_supplied(caches.views, going, source.context, target.context)
    if leaving := [memory.id for memory in going if not stays(memory.id)]:
        eraser.erase(source, leaving, moved=True)
    for name in (each for each in taught if not stays(each)):
        os.remove(os.path.join(source.context.folder, name))
    return staying


def _taught_files(project_folder: str) -> list[str]:
    pattern = os.path.join(AUTHORED, "**", "*.md")
    return glob(pattern, root_dir=project_folder, recursive=True)


def _copy_missing(source: str, target: str) -> None:
    if os.path.isdir(source):
        for name in os.listdir(source):
            _copy_missing(os.path.join(source, name), os.path.join(target, name))
    elif not os.path.exists(target):
        with suppress(FileNotFoundError), open(source, "rb") as file:
            make_private_folder(os.path.dirname(target))
            with replacing(target) as draft:
                shutil.copyfileobj(file, draft)
