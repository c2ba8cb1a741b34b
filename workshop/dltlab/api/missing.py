"""The error for a name that one of our stand-ins for a Databricks module does not have."""

from collections.abc import Collection
from typing import NoReturn

from dltlab.errors import SourceError, did_you_mean, unsupported


class MissingAttribute(SourceError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


def missing_attribute(
    owner: str, name: str, known: Collection[str], lacking: Collection[str] = ()
) -> MissingAttribute:
    if name in lacking:
        problem = unsupported(f"`{owner}.{name}`").problem
        return MissingAttribute(problem.code, problem.message).about(name)
    message = f"`{owner}` has nothing named `{name}`."
    return MissingAttribute("UNKNOWN_NAME", message, did_you_mean(name, known)).about(name)


class Lacking:
    """A base for objects that have only part of what they have on Databricks."""

    _name: str

    def __init_subclass__(cls, name: str) -> None:
        cls._name = name

    def __getattr__(self, name: str) -> NoReturn:
        known = [known for known in dir(self) if not known.startswith("_")]
        problem = unsupported(f"`{self._name}.{name}`").problem
        raise MissingAttribute(problem.code, problem.message, did_you_mean(name, known)).about(name)
