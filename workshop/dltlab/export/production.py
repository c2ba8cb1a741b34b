"""What an exported bundle gets if it has none: a production target, and a job with a schedule."""

import copy
from typing import Any

from dltlab.export.draft import Draft, opened, scopes_of
from dltlab.project.bundle_tree import REFERENCE, declared_values, variable_of
from dltlab.project.settings import setting_text
from dltlab.project.yaml_files import section

# Databricks' CLI wants a production target to say where its one copy lives. This is its default.
DEFAULT_ROOT_PATH = (
    "/Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/${bundle.target}"
)
_DAILY = {"schedule": {"quartz_cron_expression": "0 0 6 * * ?", "timezone_id": "UTC"}}


def add_production(draft: Draft, model: str) -> str:
    """Returns a sentence on it. A new target is like `model`, but in a schema of its own."""
    targets = draft.document["targets"]
    in_mode = [name for name in targets if section(targets, name).get("mode") == "production"]
    named = [name for name in targets if name in ("prod", "production")]
    if not in_mode and not named:
        in_mode = [_add_target(draft, model)]
    for name in in_mode:
        usual = section(draft.document, "workspace").get("root_path", DEFAULT_ROOT_PATH)
        opened(targets, name, "workspace").setdefault("root_path", usual)

    target = [*in_mode, *named][0]
    namespace = [
        _declared(draft, draft.setting("catalog", target) or "hive_metastore", target),
        _declared(draft, draft.setting(schema_field(draft, target), target) or "default", target),
    ]
    said = f"Its target `{target}` has the default schema `{'.'.join(namespace)}`"
    if _declared(draft, draft.setting("continuous", target), target) == "true":
        return f"{said}, and runs continuously."
    jobs = [section(scope, "resources", "jobs") for scope in scopes_of(draft.document)]
    if _pipeline_id(draft) not in str(jobs):
        add_job(draft, _DAILY)
    return f"{said}, and a job runs it."


def add_job(draft: Draft, timing: dict[str, Any]) -> None:
    """`timing` has its `schedule` or `trigger`, which development mode pauses unless it is told."""
    timing = copy.deepcopy(timing)
    for when in map(section, timing.values()):
        if when.get("pause_status") == "UNPAUSED":
            del when["pause_status"]
    tasks = [{"task_key": "update", "pipeline_task": {"pipeline_id": _pipeline_id(draft)}}]
    jobs, key = opened(draft.document, "resources", "jobs"), f"{draft.key}_job"
    while key in jobs:
        key += "_2"
    jobs[key] = {"name": key, **timing, "tasks": tasks}


def schema_field(draft: Draft, target: str) -> str:
    return "target" if draft.setting("target", target) else "schema"


def _add_target(draft: Draft, model: str) -> str:
    """A table belongs to one pipeline, so the two targets cannot share a schema."""
    like = section(draft.document, "targets", model)
    added = opened(draft.document, "targets", "prod")
    added["mode"] = "production"
    added |= {
        name: copy.deepcopy(like[name]) for name in ("variables", "resources") if name in like
    }
    if host := section(like, "workspace").get("host"):
        added["workspace"] = {"host": host}

    field = schema_field(draft, model)
    schema = setting_text(draft.setting(field, model) or "default")
    whole = REFERENCE.fullmatch(schema)
    name, values = whole and variable_of(whole[1]), _values(draft, model)
    if name and isinstance(values.get(name), str):
        opened(added, "variables")[name] = f"{values[name]}_prod"
    else:
        draft.pipeline("prod")[field] = f"{schema}_prod"
    log_schema = section(draft.setting("event_log", model)).get("schema")
    if log_schema and _declared(draft, log_schema, "prod") == _declared(draft, log_schema, model):
        opened(draft.pipeline("prod"), "event_log")["schema"] = f"{log_schema}_prod"
    # Databricks' CLI refuses it in production mode.
    if _declared(draft, draft.setting("development", model), "prod") == "true":
        draft.pipeline("prod")["development"] = False
    return "prod"


def _pipeline_id(draft: Draft) -> str:
    return f"${{resources.pipelines.{draft.key}.id}}"


def _values(draft: Draft, target: str) -> dict[str, Any]:
    of_target = section(draft.document, "targets", target, "variables")
    return declared_values(section(draft.document, "variables"), of_target)


def _declared(draft: Draft, value: Any, target: str) -> str:
    """With the target's name and variables filled in, as far as the bundle itself gives them."""
    known = {f"var.{name}": each for name, each in _values(draft, target).items()}
    known["bundle.target"] = target
    return REFERENCE.sub(lambda ref: setting_text(known.get(ref[1], ref[0])), setting_text(value))
