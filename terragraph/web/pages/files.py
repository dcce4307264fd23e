"""Import a file, and download an export."""

import os
import re
import shutil
from tempfile import TemporaryDirectory

from starlette.datastructures import UploadFile
from starlette.responses import Response

from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.text import BRIEFING_FILE, counted
from terragraph.web.visit import Visit, link


def files(visit: Visit) -> Response:
    return visit.render("files")


def export(visit: Visit) -> Response:
    text = visit.handle.export("json", context=visit.given("context") or None)
    headers = {"Content-Disposition": 'attachment; filename="memories.json"'}
    return Response(text, media_type="application/json", headers=headers)


def import_(visit: Visit) -> Response:
    upload, context = visit.form.get("file"), visit.given("context") or None
    if not isinstance(upload, UploadFile) or not upload.filename:
        raise InvalidInputError("Choose a file to import.")
    # The name tells the format, and goes into the ids of memories that bring none.
    name = re.sub(r"[^\w. -]|^\.+$", "_", upload.filename)[-60:]
    # An index would have the links in it looked up on this machine.
    name = name.lower() if name == BRIEFING_FILE else name
    with TemporaryDirectory() as folder:
        with open(path := os.path.join(folder, name), "wb") as file:
            shutil.copyfileobj(upload.file, file)
        try:
            report = visit.handle.import_from(
                path, context=context, again=bool(visit.given("again"))
            )
        except (InvalidInputError, ConflictError) as error:
            raise type(error)(str(error).replace(path, name)) from None
    notes = [f"Imported {counted(report.imported, 'memory', 'memories')}."]
    counts = {
        "Already there": report.unchanged,
        "Left out, since they are in another context": report.elsewhere,
        "Updated": report.updated,
        "Reworded": report.reworded,
        "Retired, since the file no longer has them": report.retired,
        "Left out, since they were deleted earlier": report.forgotten,
        "With private parts removed": report.redacted,
        "With credentials masked": len(report.masked),
        "Skipped": len(report.skipped),
    }
    notes += [f"{label}: {count:,}." for label, count in counts.items() if count]
    notes += [f"The first was skipped because {each.reason}." for each in report.skipped[:1]]
    return visit.redirect(" ".join(notes), link("/", context=context))


ROUTES = {"GET /files": files, "GET /export": export, "POST /import": import_}
