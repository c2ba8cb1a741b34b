"""The lab's secrets, in a file that only its user can read, and keeping them out of sight."""

import json
import re
import shlex
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.engine.home import private_folder
from dltlab.errors import SourceError, did_you_mean

_REFERENCE = re.compile(r"\{\{secrets/([^/]+)/([^}]+)\}\}")
# Fields whose values are our own words, and must stay readable whatever a secret is.
_FIXED_FIELDS = ("type", "time", "status", "state", "kind", "action", "blame", "code")


class Secrets:
    def __init__(self, lab: Lab) -> None:
        self.folder = lab.store / "secrets"
        self._file = self.folder / "secrets.json"

    def scopes(self) -> dict[str, dict[str, str]]:
        return json.loads(self._file.read_bytes()) if self._file.exists() else {}

    def get(self, scope: str, key: str) -> str:
        scopes = self.scopes()
        value = scopes.get(scope.lower(), {}).get(key.lower())
        if value is None:
            known = [f"{name}/{each}" for name, keys in scopes.items() for each in keys]
            advice = f"To store it, run `dltlab secrets put {shlex.join([scope, key])}`."
            raise SourceError(
                "SECRET_NOT_FOUND",
                f"The lab has no secret `{key}` in the scope `{scope}`.",
                " ".join(filter(None, [did_you_mean(f"{scope}/{key}", known), advice])),
            )
        return value

    def put(self, scope: str, key: str, value: str | None) -> None:
        """None removes it."""
        with FileLock(private_folder(self.folder) / "lock"):
            scopes = self.scopes()
            keys = scopes.get(scope.lower(), {}) | {key.lower(): value}
            scopes[scope.lower()] = {name: text for name, text in keys.items() if text is not None}
            replace_file(
                self._file, json.dumps({name: keys for name, keys in scopes.items() if keys})
            )
            self._file.chmod(0o600)

    def filled_in(self, setting: str) -> str:
        """A setting may be `{{secrets/scope/key}}`."""
        reference = _REFERENCE.fullmatch(setting)
        return self.get(reference[1], reference[2]) if reference else setting

    def redactor(self) -> "Redactor":
        return Redactor(value for keys in self.scopes().values() for value in keys.values())


class Redactor:
    def __init__(self, values: Iterable[str] = ()) -> None:
        # Output comes a line at a time, and an error may quote a value or only its key part.
        forms = {
            form
            for value in values
            for part in [value, *value.splitlines(), *re.findall(r"Key=([^;]+)", value)]
            for form in (part, json.dumps(part)[1:-1], repr(part)[1:-1], quote(part, safe=""))
            if part == value or len(part.strip()) > 3
        }
        longest_first = sorted(filter(None, forms), key=len, reverse=True)
        self._pattern = (
            re.compile("|".join(map(re.escape, longest_first))) if longest_first else None
        )

    def __bool__(self) -> bool:
        return self._pattern is not None

    def text(self, text: str) -> str:
        return self._pattern.sub("[REDACTED]", text) if self._pattern else text

    def document(self, value: Any, *, is_data: bool = False) -> Any:
        """Any JSON value. In rows of data, no field is ours."""
        if isinstance(value, dict):
            return {
                self.text(key) if is_data else key: item
                if key in _FIXED_FIELDS and not is_data
                else self.document(item, is_data=is_data or key == "rows")
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.document(item, is_data=is_data) for item in value]
        return self.text(value) if isinstance(value, str) else value
