"""What each command does. `actions.x` imports that module on use, to keep start-up quick."""

from importlib import import_module, util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dltlab.cli.actions import (  # noqa: F401
        authoring,
        checks,
        classes,
        data,
        demo,
        doctor,
        engine,
        hosted,
        hub,
        inspection,
        lessons,
        offline,
        page,
        queries,
        questions,
        resets,
        rows,
        secrets,
        setup,
        sharing,
        target,
        tests,
        updates,
        watch,
    )
else:

    def __getattr__(name: str) -> object:
        if util.find_spec(f"{__name__}.{name}") is None:
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
