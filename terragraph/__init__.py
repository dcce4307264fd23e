"""A memory for people and coding agents, searched through a vocabulary that they can edit.

Start with `terragraph.open()`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from terragraph.backup.restoring import Restored
    from terragraph.backup.writing import BackedUp
    from terragraph.graph.answer import Answer, Evidence, Hit, TermMatch
    from terragraph.graph.filters import Filters
    from terragraph.graph.picture import Link, Node, Picture
    from terragraph.interchange.importing import ImportReport
    from terragraph.interchange.item import Skipped
    from terragraph.learning.audit import Clash, DanglingLink, RoleReport
    from terragraph.learning.evaluation import Evaluation, Miss, Question
    from terragraph.library.contexts import ContextInfo, Contexts, Linked
    from terragraph.library.conversations.conversation import Conversation, Injection
    from terragraph.library.doctor import Checkup, Finding
    from terragraph.library.forgetting import Forgotten
    from terragraph.library.handle import Terragraph, open
    from terragraph.library.moving import Moved
    from terragraph.library.overview import Drift, Emitted
    from terragraph.library.replicas.server import Login, Server
    from terragraph.library.replicas.syncing import Synced, SyncReport
    from terragraph.library.roles.calls import Roles
    from terragraph.library.roles.changes import Learned, Taught
    from terragraph.library.roles.reports import Neighbour, RoleInfo
    from terragraph.library.saving import Fields, Receipt
    from terragraph.lifecycle.briefing import Briefing
    from terragraph.lifecycle.commitments import Commitment
    from terragraph.lifecycle.history import Version
    from terragraph.lifecycle.injection import Applied
    from terragraph.lifecycle.pinning import PinnedBudget
    from terragraph.lifecycle.status import BriefingSize, ContextStatus, Defect, Status
    from terragraph.model.directory import ServerContext, ServerUser, Team, Token
    from terragraph.model.errors import (
        AccessError,
        ConflictError,
        CredentialError,
        InvalidInputError,
        LoginError,
        MemoryNotFoundError,
        MissingExtraError,
        NewerFormatError,
        RevokedError,
        RoleNotFoundError,
        ServerError,
        StorageError,
        TerragraphError,
        UnknownNameError,
    )
    from terragraph.model.memory import Memory
    from terragraph.store.hook_log import LogEntry
    from terragraph.store.refusals import Refusal
    from terragraph.thesaurus.concept import Concept

# A name is imported when it is first used, so that a command pays only for what it needs.
_MODULES = {
    "backup.restoring": ("Restored",),
    "backup.writing": ("BackedUp",),
    "graph.answer": ("Answer", "Evidence", "Hit", "TermMatch"),
    "graph.filters": ("Filters",),
    "graph.picture": ("Link", "Node", "Picture"),
    "interchange.importing": ("ImportReport",),
    "interchange.item": ("Skipped",),
    "learning.audit": ("Clash", "DanglingLink", "RoleReport"),
    "learning.evaluation": ("Evaluation", "Miss", "Question"),
    "library.contexts": ("ContextInfo", "Contexts", "Linked"),
    "library.conversations.conversation": ("Conversation", "Injection"),
    "library.doctor": ("Checkup", "Finding"),
    "library.forgetting": ("Forgotten",),
    "library.handle": ("Terragraph", "open"),
    "library.moving": ("Moved",),
    "library.overview": ("Drift", "Emitted"),
    "library.roles.changes": ("Learned", "Taught"),
    "library.roles.reports": ("Neighbour", "RoleInfo"),
    "library.roles.calls": ("Roles",),
    "library.saving": ("Fields", "Receipt"),
    "library.replicas.server": ("Login", "Server"),
    "library.replicas.syncing": ("Synced", "SyncReport"),
    "lifecycle.briefing": ("Briefing",),
    "lifecycle.commitments": ("Commitment",),
    "lifecycle.history": ("Version",),
    "lifecycle.injection": ("Applied",),
    "lifecycle.pinning": ("PinnedBudget",),
    "lifecycle.status": ("BriefingSize", "ContextStatus", "Defect", "Status"),
    "model.directory": ("ServerContext", "ServerUser", "Team", "Token"),
    "model.errors": (
        "AccessError",
        "ConflictError",
        "CredentialError",
        "InvalidInputError",
        "LoginError",
        "MemoryNotFoundError",
        "MissingExtraError",
        "NewerFormatError",
        "RevokedError",
        "RoleNotFoundError",
        "ServerError",
        "StorageError",
        "TerragraphError",
        "UnknownNameError",
    ),
    "model.memory": ("Memory",),
    "store.hook_log": ("LogEntry",),
    "store.refusals": ("Refusal",),
    "thesaurus.concept": ("Concept",),
}

__all__ = [
    "AccessError",
    "Answer",
    "Applied",
    "BackedUp",
    "Briefing",
    "BriefingSize",
    "Checkup",
    "Clash",
    "Commitment",
    "Concept",
    "ConflictError",
    "ContextInfo",
    "ContextStatus",
    "Contexts",
    "Conversation",
    "CredentialError",
    "DanglingLink",
    "Defect",
    "Drift",
    "Emitted",
    "Evaluation",
    "Evidence",
    "Fields",
    "Filters",
    "Finding",
    "Forgotten",
    "Hit",
    "ImportReport",
    "Injection",
    "InvalidInputError",
    "Learned",
    "Link",
    "Linked",
    "LogEntry",
    "Login",
    "LoginError",
    "Memory",
    "MemoryNotFoundError",
    "Miss",
    "MissingExtraError",
    "Moved",
    "Neighbour",
    "NewerFormatError",
    "Node",
    "Picture",
    "PinnedBudget",
    "Question",
    "Receipt",
    "Refusal",
    "Restored",
    "RevokedError",
    "RoleInfo",
    "RoleNotFoundError",
    "RoleReport",
    "Roles",
    "Server",
    "ServerContext",
    "ServerError",
    "ServerUser",
    "Skipped",
    "Status",
    "StorageError",
    "SyncReport",
    "Synced",
    "Taught",
    "Team",
    "TermMatch",
    "Terragraph",
    "TerragraphError",
    "Token",
    "UnknownNameError",
    "Version",
    "open",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"terragraph.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'terragraph' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
