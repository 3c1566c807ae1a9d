"""A request's form, with its file in a private folder that lasts as long as the request."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from filelock import FileLock
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.types import Message

from speechapp.server.messages import MOST_KEYWORDS, Form, checked
from speechapp.server.options import MEGABYTE, Limits
from speechapp.server.refusals import Refusal
from speechapp.server.service import Service

FOLDER_PREFIX = "speechapp-upload-"
LOCK = "lock"  # held while the folder is in use. The system releases it if the server is killed
MOST_FIELDS = MOST_KEYWORDS + 100
LISTS = ("languages", "keywords", "include", "known_speaker_references")
LARGEST_FIELD = 100_000  # bytes; fields are held in memory


@asynccontextmanager
async def receive_upload(request: Request, service: Service) -> AsyncIterator[tuple[Path, Form]]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Refusal("send the audio as the field `file` of a multipart/form-data body", "missing_file", param="file")
    limited = _limited(request, service.limits)
    with (
        tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, LOCK)),
    ):
        async with limited.form(max_files=1, max_fields=MOST_FIELDS, max_part_size=LARGEST_FIELD) as form:
            file = form.get("file")
            if not isinstance(file, UploadFile):
                raise Refusal("the form has no file in its field `file`", "missing_file", param="file")
            suffix = PurePath(file.filename or "").suffix  # all that tells FFmpeg the format of headerless audio
            path = Path(folder, "audio" + (suffix if re.fullmatch(r"\.\w{1,10}", suffix, re.ASCII) else ""))
            await service.run(_copy, file.file, path)  # Starlette's own file has no name that FFmpeg could open
        yield path, _checked_form(form)


def _checked_form(form: FormData) -> Form:
    """A list has the same name with or without `[]` after it. An empty field counts as a missing one."""
    fields: dict[str, Any] = {}
    for key, text in form.multi_items():
        name = key.removesuffix("[]")
        if isinstance(text, str) and (text := text.strip()):
            text = text.lower() if name == "response_format" else text
            fields[name] = [*fields.get(name, ()), text] if name in LISTS else text
    return checked(fields, Form, strict=False)


def delete_orphaned_uploads() -> None:
    """Those of a server that was killed outright."""
    for lock in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*/{LOCK}"):
        with suppress(OSError):  # it is locked, or it is another user's
            with FileLock(lock, blocking=False):
                pass
            shutil.rmtree(lock.parent)


def _limited(request: Request, limits: Limits) -> Request:
    """The same request, with a body that is refused as soon as it is known to be too large, or when it stalls."""
    message = f"the upload is larger than the limit of {limits.upload_bytes / MEGABYTE:,g} MB"
    if int(request.headers.get("content-length", 0)) > limits.upload_bytes:
        raise Refusal(message, "upload_too_large", status=413, param="file")
    received = 0

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(limits.stall_seconds):
                part = await request.receive()
        except TimeoutError:
            raise Refusal(f"the upload stalled for {limits.stall_seconds:g} s", "timeout", status=408) from None
        received += len(part.get("body", b""))
        if received > limits.upload_bytes:
            raise Refusal(message, "upload_too_large", status=413, param="file")
        return part

    return Request(request.scope, receive)


def _copy(source: BinaryIO, path: Path) -> None:
    with path.open("xb") as target:
        shutil.copyfileobj(source, target)
