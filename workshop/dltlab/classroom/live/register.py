"""Who is in a class, and their hand-ins, kept in the instructor's folder across restarts."""

import hashlib
import os
import secrets
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, field

from dltlab.atomic import replace_private_file
from dltlab.classroom.hand_in import (
    HandIn,
    checked_name,
    file_stem,
    packed,
    read_hand_in,
    unpacked,
)
from dltlab.classroom.learners import newest_of_each
from dltlab.classroom.live.protocol import Application, plain_code
from dltlab.course.identity import id_of
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json

_RECORD = ".live-class.json"
# Without those that look alike on a projector.
_CODE_LETTERS = "ACDEFGHJKMNPQRTUVWXY34679"
_LONGEST_SETBACK = timedelta(days=7)


def _new_code() -> str:
    return "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(4)) for _ in range(2))


class Learner(Struct, kw_only=True):
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    name: str
    lab_id: str
    # As the lab proved them when it joined.
    learner_id: str | None = None
    continues: dict[str, int] = {}
    file: str = ""
    has_left: bool = False
    # From leaving until the next hand-in. If our answer to its joining is lost, a lab stays out.
    was_away: bool = False


class _Record(Struct, kw_only=True):
    code: str
    token: str
    port: int | None = None
    # By the digest of each one's key.
    learners: dict[str, Learner] = {}


class Register:
    """Safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._record = self._read()
        self._latest: dict[str, HandIn] = {}
        for learner in self._record.learners.values():
            if self._owns_file(learner):
                with suppress(DltlabError):
                    self._latest[learner.id] = read_hand_in(folder / learner.file)
        self.code, self.token = self._record.code, self._record.token

    @property
    def port(self) -> int | None:
        """The last one served on, which the learners' labs remember."""
        return self._record.port

    def keep_port(self, port: int) -> None:
        with self._lock:
            self._record.port = port
            self._save()

    def is_code(self, code: str) -> bool:
        return secrets.compare_digest(_digest(plain_code(code)), _digest(plain_code(self.code)))

    def is_token(self, token: str) -> bool:
        return secrets.compare_digest(_digest(token), _digest(self.token))

    def learner_with(self, key: str) -> Learner | None:
        return self._record.learners.get(_digest(key))

    def admit(self, application: Application, most_learners: int) -> str:
        """Returns the learner's key. Whoever comes back without theirs gets a new one."""
        name, learners = checked_name(application.name), self._record.learners
        proven = id_of(application.secret) if application.secret else None
        with self._lock:
            key = application.key or ""
            learner = self.learner_with(key)
            # A copy of a lab has the key of its original.
            if learner is None or (proven and learner.learner_id not in (None, proven)):
                learner = self._take_back(proven) or self._newcomer(
                    name, application, most_learners
                )
                key = secrets.token_urlsafe(24)
                learners[_digest(key)] = learner
            learner.name, learner.has_left = name, False
            if proven:
                learner.learner_id = proven
                learner.continues = {id_of(s): serial for s, serial in application.earlier.items()}
            self._save()
        return key

    def dismiss(self, learner: Learner) -> None:
        with self._lock:
            if not learner.has_left:
                learner.has_left = learner.was_away = True
                self._save()

    def receive(self, learner: Learner, data: bytes) -> None:
        """The key says whose it is, and our clock says when, whatever the hand-in claims."""
        record, sources = unpacked(data)
        now = datetime.now(UTC)
        if setback := record.setback:
            lasted = min(max(record.time - setback.since, timedelta()), _LONGEST_SETBACK)
            setback.since = now - lasted
        record.name, record.lab_id, record.time = learner.name, learner.lab_id, now
        record.learner_id, record.continues = learner.learner_id, learner.continues
        if os.path.lexists(self._folder / learner.file) and not self._owns_file(learner):
            with self._lock:
                learner.file = self._free_file_name(learner.name)
                self._save()
        self._write(learner.file, packed(record, sources, comment=learner.id.encode()))
        with self._lock:
            self._latest[learner.id] = record
            if learner.was_away and not learner.has_left:
                learner.was_away = False
                self._save()

    def present(self) -> list[HandIn]:
        """The latest hand-in of each who has not left."""
        with self._lock:
            gone = {e.id for e in self._record.learners.values() if e.has_left or e.was_away}
            latest = dict(self._latest)
        return [latest[key] for key in newest_of_each(latest) if key not in gone]

    def _take_back(self, learner_id: str | None) -> Learner | None:
        """The learner of this id, whose old key no longer holds."""
        for digest, learner in self._record.learners.items():
            if learner_id and learner.learner_id == learner_id:
                return self._record.learners.pop(digest)
        return None

    def _newcomer(self, name: str, application: Application, most_learners: int) -> Learner:
        others = self._record.learners.values()
        if len(others) >= most_learners:
            message = f"The class is full: it has {most_learners:,} learners."
            raise DltlabError("CLASS_FULL", message, "Tell your instructor.")
        learner = Learner(name=name, lab_id=application.lab_id, file=self._free_file_name(name))
        # A lab of an earlier release is known by this id and a name, and may be a copy.
        if any(other.lab_id == learner.lab_id for other in others):
            learner.lab_id = learner.id
        return learner

    def _owns_file(self, learner: Learner) -> bool:
        file = self._folder / learner.file
        if file.is_symlink() or not file.is_file():
            return False
        with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(file) as archive:
            return archive.comment == learner.id.encode()
        return False

    def _free_file_name(self, name: str) -> str:
        taken = {learner.file for learner in self._record.learners.values()}
        while True:
            file = f"{file_stem(name)}-{secrets.token_hex(4)}.zip"
            if file not in taken and not os.path.lexists(self._folder / file):
                return file

    def _read(self) -> _Record:
        file = self._folder / _RECORD
        if not file.exists():
            return _Record(code=_new_code(), token=secrets.token_urlsafe(24))
        try:
            return from_json(file.read_bytes(), _Record)
        except msgspec.DecodeError as error:
            raise DltlabError(
                "CLASS_DAMAGED",
                f"The record of this class, {file}, is damaged.",
                "Delete it, and have everyone join again. The hand-ins stay.",
            ) from error

    def _save(self) -> None:
        self._write(_RECORD, to_json(self._record))

    def _write(self, name: str, contents: bytes) -> None:
        replace_private_file(self._folder / name, contents)  # learners may have accounts here


@contextmanager
def opened(folder: Path) -> Iterator[Register]:
    """For one server at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".live-class.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        message = f"The class in {folder} is being served already."
        raise DltlabError("CLASS_IN_USE", message, "Stop that, or name another folder.") from error
    try:
        yield Register(folder)
    finally:
        lock.release()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
