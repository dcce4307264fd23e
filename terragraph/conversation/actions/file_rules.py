"""Which memories have `paths` that cover a file."""

import os
import re

from terragraph.checks.findings import FOR_PROMPT, Findings
from terragraph.checks.things import fixed_part
from terragraph.conversation.excerpts import with_passages
from terragraph.conversation.injection import Audience
from terragraph.graph import facets
from terragraph.graph.answer import Hit
from terragraph.graph.index import reading
from terragraph.workspace.workspace import Workspace, operation

_MAX_FOR_A_GLOB, _MAX_HITS = 200, 10


@operation
def about_files(workspace: Workspace, paths: list[str], audience: Audience) -> list[Hit]:
    """Those that the agent lacks. The longest glob, and so the narrowest, comes first."""
    indexes, wanted, hits = workspace.upkeep.run(), audience.rows(workspace), {}
    with reading(indexes):
        globs = {index: index.postings.facets_starting(facets.PATH) for index in indexes}
    owners = {index: workspace.location.owner_of(index.context) for index in indexes}
    fixed = {(owners[i].project_folder, fixed_part(glob)) for i in indexes for glob in globs[i]}
    has_moves = not all(os.path.lexists(os.path.join(*place)) for place in fixed)
    findings = Findings(workspace, indexes, FOR_PROMPT) if has_moves else None
    with reading(indexes):
        for index in indexes:
            # The globs of a submodule's parent start at the parent's folder.
            names = list(map(owners[index].relative_name, paths))
            for glob, rows in sorted(index.postings.facets_starting(facets.PATH).items()):
                forms = {glob, findings.followed(index, glob) if findings else glob}
                if not (likely := [each for each in forms if _may_cover(each, names)]):
                    continue
                memories = index.records.newest(rows & wanted.rows(index), _MAX_FOR_A_GLOB)
                found = (Hit(memory, len(glob), (glob,), "path", (), ()) for memory in memories)
                new = audience.lacking(with_passages(hit, lambda text: 1) for hit in found)
                if new and any(_covers(each, names) for each in likely):
                    hits.update({(hit.memory.address, hit.score): hit for hit in new})
    ranked = sorted(hits.values(), key=lambda hit: (hit.is_from_repository, -hit.score))
    narrowest = {hit.memory.address: hit for hit in reversed(ranked)}
    return [hit for hit in ranked if narrowest[hit.memory.address] is hit][:_MAX_HITS]


def _may_cover(glob: str, names: list[str]) -> bool:
    """Loading the glob library takes a third of a hook's time, so plain parts are tried first."""
    plain = re.sub(r"\{.*\}|\[.*\]|\\.", "*", glob.removeprefix("./")).casefold()
    parts = re.split(r"[*?/]", plain)
    return any(all(part in name.casefold() for part in parts) for name in names)


def _covers(glob: str, names: list[str]) -> bool:
    """As for git, a glob with no slash matches at any depth, and a folder covers all in it."""
    from wcmatch import glob as globs
    from wcmatch._wcparse import PatternLimitException

    pattern = glob.removeprefix("./").rstrip("/")
    pattern = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
    flags = globs.GLOBSTAR | globs.BRACE | globs.DOTGLOB
    try:
        return bool(globs.globfilter(names, [pattern, f"{pattern}/**"], flags=flags))
    except PatternLimitException:
        return False
