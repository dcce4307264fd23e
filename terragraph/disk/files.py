"""Private files that a crash leaves whole, their locks, and noticing when they change."""

import _io
import errno
import os
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from io import BytesIO
from typing import IO, Any, BinaryIO, TypeAlias

from terragraph.model.errors import InvalidInputError, StorageError
from terragraph.model.text import visible

PathLike: TypeAlias = str | os.PathLike[str]
Stamp: TypeAlias = tuple[int, int, int, int]

IS_WINDOWS = sys.platform == "win32"
DRAFT_SUFFIX = ".draft"
_DRAFT_NAME = r"\..+\.[0-9a-f]{8}\.draft"
_BLOCK_BYTES = 1 << 16
_LOCK_WAIT_SECONDS = 300
# File times advance in ticks, so a second edit within the tick of the first can keep its stamp.
_TICK_NANOSECONDS = 20_000_000


def checksum_of(text: str) -> int:
    return zlib.crc32(text.encode())


def file_name_for(text: str) -> str:
    """Sixteen hex digits. Loading hashlib for this would cost a prompt hook 3 ms."""
    data = text.encode(errors="surrogatepass")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def stamp_of(path: str) -> Stamp | None:
    """What changes whenever the file does: change time, size, modification time and inode."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    # Windows has inode numbers that are too large for JSON.
    return status.st_ctime_ns, status.st_size, status.st_mtime_ns, status.st_ino % 2**63


@contextmanager
def storage_errors(action: str) -> Iterator[None]:
    """Report the disk's refusal to `action` as a StorageError."""
    try:
        yield
    except OSError as error:
        raise storage_error(action, error) from error


def storage_error(action: str, error: OSError) -> StorageError:
    name = str(error.filename or "")
    place = f" ({name})" if name not in action and DRAFT_SUFFIX not in name else ""
    return StorageError(
        f"Cannot {action}: {error.strerror or error}{place}. "
        "Check the path, its permissions and the free space."
    )


def make_private_folder(path: str) -> None:
    if not os.path.isdir(path):
        if (parent := os.path.dirname(path)) != path:
            make_private_folder(parent)
        os.makedirs(path, 0o700, exist_ok=True)


def private_opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def touch_private(path: str) -> None:
    """Create the file if needed, for a library that would give it wider permissions."""
    # Opening a file that exists would, on closing, drop this process's SQLite locks on it.
    if not os.path.exists(path):
        make_private_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            open(path, "xb", opener=private_opener).close()


def sync_file(descriptor: int) -> None:
    """Make what was written survive a power cut. On macOS, `fsync` leaves it in the drive."""
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # A network share may not know the request. Any other failure may have lost the data.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def sync_folder(path: str) -> None:
    """Make a new or renamed entry of the folder survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def close_when_idle(let_go: Callable[[], None]) -> bool:
    """Have the next `let_go_of_files` of this thread call it. False where files may stay open."""
    if IS_WINDOWS:
        from terragraph.disk import windows

        windows.note_open(let_go)
    return IS_WINDOWS


def let_go_of_files() -> None:
    """For the end of a call, and before waiting for a process that may be waiting for a file."""
    if IS_WINDOWS:
        from terragraph.disk import windows

        windows.let_go_of_files()


def remove_file(path: str) -> None:
    """It need not exist."""
    with suppress(FileNotFoundError):
        _when_closed(path, lambda: os.remove(path))


def replace_file(draft: str, path: str) -> None:
    _when_closed(path, lambda: os.replace(draft, path))


def _when_closed(path: str, change: Callable[[], None]) -> None:
    if not IS_WINDOWS:
        return change()
    from terragraph.disk import windows

    return windows.when_closed(path, change)


@contextmanager
def replacing(path: str, *, private: bool = True) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path`, whole, only if the block succeeds."""
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name}.{os.urandom(4).hex()}{DRAFT_SUFFIX}")
    try:
        with ExitStack() as claim:
            with open(draft, "xb", opener=private_opener if private else None) as file:
                claim.enter_context(_claimed(draft))
                yield file
                file.flush()
                sync_file(file.fileno())
            replace_file(draft, path)
        sync_folder(folder)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


@contextmanager
def _claimed(draft: str) -> Iterator[bool]:
    """False if a living process is writing it. Windows itself will not delete an open file."""
    if sys.platform == "win32":
        yield True
        return
    import fcntl

    with open(draft, "rb") as file:
        is_free = True
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Any other error means that this file system has no locks.
            is_free = not isinstance(error, BlockingIOError)
        yield is_free


def remove_abandoned_drafts(folder: str) -> None:
    """Delete what killed writers left in a folder. An empty draft may be about to be claimed."""
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in os.listdir(folder):
            if name.endswith(DRAFT_SUFFIX) and re.fullmatch(_DRAFT_NAME, name):
                path = os.path.join(folder, name)
                with suppress(OSError), _claimed(path) as is_abandoned:
                    if is_abandoned and os.path.getsize(path):
                        os.remove(path)


def write_text(path: str, text: str, *, private: bool = True) -> None:
    with storage_errors(f"write {path}"):
        if private:
            make_private_folder(os.path.dirname(path))
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        with replacing(os.path.realpath(path), private=private) as file:
            file.write(text.encode())


def is_terminal(stream: IO[Any] | None) -> bool:
    """On Windows, `isatty` is also true of NUL."""
    if stream is None or not stream.isatty():
        return False
    raw = getattr(getattr(stream, "buffer", stream), "raw", None)
    return not IS_WINDOWS or isinstance(raw, getattr(_io, "_WindowsConsoleIO", ()))


@contextmanager
def opened_output(path: PathLike) -> Iterator[BinaryIO]:
    """A file that the user named. A device or a pipe is written to, and never replaced."""
    if not os.path.exists(path) or os.path.isfile(path):
        with replacing(os.path.realpath(path)) as file:
            yield file
        return
    # A slow reader must not keep whatever the block has locked.
    yield (buffer := BytesIO())
    with open(path, "wb") as device:
        data = buffer.getvalue()
        device.write(visible(data.decode()).encode() if is_terminal(device) else data)


@contextmanager
def new_folder(path: str) -> Iterator[str]:
    """A draft that becomes `path`, which is new or empty, only if the block succeeds."""
    from tempfile import TemporaryDirectory

    path = os.path.realpath(path)
    with TemporaryDirectory(DRAFT_SUFFIX, ".", os.path.dirname(path)) as scratch:
        os.mkdir(draft := os.path.join(scratch, "folder"), 0o700)
        yield draft
        with suppress(FileNotFoundError):
            os.rmdir(path)
        os.rename(draft, path)


def checked_path(path: object) -> str:
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise InvalidInputError(f"{path!r} is no path. Name a file or a folder.")
    return os.path.expanduser(text)


def is_in_worktree(path: str, worktree: str) -> bool:
    """Also when links are followed, and not in git's own folder."""
    real = os.path.realpath(path)
    parts = real.removeprefix(worktree).casefold().split(os.sep)
    return real.startswith(os.path.join(worktree, "")) and ".git" not in parts


def check_in_worktree(path: str, worktree: str | None) -> None:
    """For a path that a repository gave. With no worktree, it is the user's own."""
    if worktree and not is_in_worktree(path, worktree):
        raise InvalidInputError(f"{path} leads out of the repository. Remove that path or link.")


class BusyError(StorageError):
    """Another process holds the lock."""


@contextmanager
def locked(path: str, wait_seconds: float = _LOCK_WAIT_SECONDS) -> Iterator[None]:
    """Wait until no other thread or process holds `path`. A process that dies lets go."""
    import locket

    let_go_of_files()
    touch_private(path)
    lock = locket.lock_file(path, timeout=wait_seconds, retry_period=0.002)
    try:
        lock.acquire()
    except locket.LockError:
        raise BusyError(
            f"Another process has held {path} for {wait_seconds} seconds. "
            "Let it finish or stop it, then try again."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def if_writable(lock: AbstractContextManager[None]) -> Iterator[None]:
    """Hold the lock. What cannot be written cannot be locked, and needs no lock."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(lock)
        yield


@contextmanager
def opened_input(path: PathLike) -> Iterator[BinaryIO]:
    """A file that the user named. Failing to open it is bad input, not a storage fault."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InvalidInputError(f"Cannot read {path}: {cause}. Check the path.") from error
    with file:
        yield file


def read_limited(file: BinaryIO, name: PathLike, limit: int) -> bytes:
    data = bytearray()
    while block := file.read(_BLOCK_BYTES):
        data += block
        if len(data) > limit:
            raise InvalidInputError(f"{name} is over the limit of {limit:,} bytes. Split it up.")
    return bytes(data)


def decoded(data: bytes, name: PathLike, first_line: int = 1) -> str:
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + first_line
        raise InvalidInputError(f"{name} is not UTF-8 (line {line}). Save it as UTF-8.") from None


def read_text(path: PathLike, limit: int) -> str:
    with opened_input(path) as file:
        return decoded(read_limited(file, path, limit), path)


def is_settled(stamp: Stamp | None) -> bool:
    """Whether any further edit is sure to change this stamp."""
    return stamp is None or abs(time.time_ns() - max(stamp[0], stamp[2])) > _TICK_NANOSECONDS


class Watch:
    """The paths that a result was built from, each noted before it was read."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp | None] = {}
        self._is_trusted = True

    def note(self, path: str) -> Stamp | None:
        stamp = stamp_of(path)
        self._stamps.setdefault(path, stamp)
        self._is_trusted &= is_settled(stamp)
        return stamp

    def has_changed(self) -> bool:
        current = list(map(stamp_of, self._stamps))
        return not self._is_trusted or current != list(self._stamps.values())
