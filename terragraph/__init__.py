"""A memory for people and coding agents, searched through a vocabulary that they can edit.

Start with `terragraph.open()`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from terragraph.graph.answer import Answer, Evidence, Hit, TermMatch
    from terragraph.graph.filters import Filters
    from terragraph.interchange.importing import ImportReport
    from terragraph.interchange.item import Skipped
    from terragraph.learning.audit import Clash, DanglingLink, RoleReport
    from terragraph.learning.evaluation import Evaluation, Miss, Question
    from terragraph.library.doctor import Checkup, Finding
    from terragraph.library.handle import Terragraph, open
    from terragraph.library.role_learning import Learned, Taught
    from terragraph.library.role_reports import Neighbour, RoleInfo
    from terragraph.library.roles import Roles
    from terragraph.library.saving import Fields, Receipt
    from terragraph.lifecycle.injection import Applied
    from terragraph.model.errors import (
        ConflictError,
        InvalidInputError,
        MemoryNotFoundError,
        MissingExtraError,
        NewerFormatError,
        RoleNotFoundError,
        StorageError,
        TerragraphError,
    )
    from terragraph.model.memory import Memory
    from terragraph.thesaurus.concept import Concept

# A name is imported when it is first used, so that a command pays only for what it needs.
_MODULES = {
    "graph.answer": ("Answer", "Evidence", "Hit", "TermMatch"),
    "graph.filters": ("Filters",),
    "interchange.importing": ("ImportReport",),
    "interchange.item": ("Skipped",),
    "learning.audit": ("Clash", "DanglingLink", "RoleReport"),
    "learning.evaluation": ("Evaluation", "Miss", "Question"),
    "library.doctor": ("Checkup", "Finding"),
    "library.handle": ("Terragraph", "open"),
    "library.role_learning": ("Learned", "Taught"),
    "library.role_reports": ("Neighbour", "RoleInfo"),
    "library.roles": ("Roles",),
    "library.saving": ("Fields", "Receipt"),
    "lifecycle.injection": ("Applied",),
    "model.errors": (
        "ConflictError",
        "InvalidInputError",
        "MemoryNotFoundError",
        "MissingExtraError",
        "NewerFormatError",
        "RoleNotFoundError",
        "StorageError",
        "TerragraphError",
    ),
    "model.memory": ("Memory",),
    "thesaurus.concept": ("Concept",),
}

__all__ = [
    "Answer",
    "Applied",
    "Checkup",
    "Clash",
    "Concept",
    "ConflictError",
    "DanglingLink",
    "Evaluation",
    "Evidence",
    "Fields",
    "Filters",
    "Finding",
    "Hit",
    "ImportReport",
    "InvalidInputError",
    "Learned",
    "Memory",
    "MemoryNotFoundError",
    "Miss",
    "MissingExtraError",
    "Neighbour",
    "NewerFormatError",
    "Question",
    "Receipt",
    "RoleInfo",
    "RoleNotFoundError",
    "RoleReport",
    "Roles",
    "Skipped",
    "StorageError",
    "Taught",
    "TermMatch",
    "Terragraph",
    "TerragraphError",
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
