"""The packages that an exported pipeline needs in a workspace, whether or not it declares them."""

from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from dltlab.errors import quoted
from dltlab.export.draft import Draft, opened
from dltlab.project.installing import known_package_of
from dltlab.project.pip_lines import wanted_by
from dltlab.project.requirements import Requirements, resolve_requirements
from dltlab.project.source.files import read_source
from dltlab.project.source.folders import files_under
from dltlab.project.source.import_graph import ImportGraph

# Modules that Databricks' runtime comes with.
_IN_RUNTIME = (
    *("dlt", "pyspark", "delta", "py4j", "databricks.sdk", "databricks.connect", "IPython"),
    *("pandas", "numpy", "pyarrow", "scipy", "sklearn", "matplotlib", "requests", "dateutil"),
)
# Packages that would take the place of the runtime's own.
_FOR_LAPTOPS = ("pyspark", "pyspark-client", "databricks-connect", "databricks-dlt", "delta-spark")


def local_paths(lines: Iterable[str]) -> list[Path]:
    """The wheels, projects and requirements files on this machine that resolved lines name."""
    wanted = (each for line in lines for each in wanted_by(line, Path()))
    paths = (Path(each.text) for each in wanted if each.kind in ("path", "requirements"))
    return [path for path in paths if path.exists()]


def of_pip_cells(files: Iterable[Path]) -> list[Requirements]:
    return [resolve_requirements(read_source(file).pip_lines, file.parent) for file in files]


def package_files(root: Path, name: str) -> list[Path]:
    """A package goes whole, with its data files."""
    return [file for file in (root / f"{name}.py", *files_under(root / name)) if file.is_file()]


def copy_module(draft: Draft, module: Path, root: Path, into: Path, *, is_package: bool) -> None:
    """Puts it in the folder `into` of the bundle, to be imported by the name it has in `root`."""
    name = module.relative_to(root).parts[0].removesuffix(".py")
    for file in package_files(root, name) if is_package else [module]:
        draft.files.setdefault((into / file.relative_to(root)).as_posix(), file)


def replace_local(draft: Draft, local: Requirements, listed: Sequence[str]) -> list[str]:
    """The lines that stand in for local dependencies, whose modules are copied as source."""
    direct = resolve_requirements(listed, Path()).packages
    lines = list(local.index_flags)
    for name, text in local.packages.items():
        if text.startswith("/"):  # only an installer can use it
            draft.files[f"lib/{Path(text).name}"] = Path(text)
            lines.append(f"./lib/{Path(text).name}")
        elif name not in direct and canonicalize_name(name) not in _FOR_LAPTOPS:
            lines.append(text)
    return lines


def declare_imports(draft: Draft, graph: ImportGraph, declared: Sequence[Requirements]) -> None:
    """Adds what the source cannot do without: an import in a `try` or an `if` is left out."""
    declared = [*declared, *of_pip_cells(graph.files)]
    named = {canonicalize_name(name) for each in declared for name in each.packages}
    roots = [root for each in declared for root in each.import_roots]
    installed = metadata.packages_distributions()
    lines, unknown = [], []
    needed = (each for each in graph.external if not (each.is_conditional or each.is_call))
    for module in sorted({each.dotted for each in needed}):
        top = module.partition(".")[0]
        is_there = any(f"{module}.".startswith(f"{each}.") for each in _IN_RUNTIME)
        if is_there or any(package_files(root, top) for root in roots):
            continue
        holders = set(installed.get(top, ())) - {"dltlab"}
        package = known_package_of(module) or (holders.pop() if len(holders) == 1 else None)
        if package and canonicalize_name(package) not in named:
            named.add(canonicalize_name(package))
            lines.append(package)
        elif not package and not any(canonicalize_name(top) in name for name in named):
            unknown.append(top)
    # A wheel that lies in the workspace, or that a variable names, may hold any of them.
    is_open = "${var." in str(draft.pipeline().get("environment"))
    if not is_open and not any(each.absent for each in declared):
        lines += [_asked_for(draft, module) for module in dict.fromkeys(unknown)]
    add_dependencies(draft, lines)
    if graph.doubtful:
        draft.remarks.append(
            f"What {quoted(file.name for file in graph.doubtful)} imports is known only when it "
            "runs. See that the bundle holds those modules."
        )


def add_dependencies(draft: Draft, lines: Sequence[str]) -> None:
    environment: Any = draft.pipeline().get("environment") or {}
    listed = environment.get("dependencies") or [] if isinstance(environment, dict) else environment
    if lines and isinstance(listed, list):
        more = [line for line in lines if line not in listed]
        opened(draft.pipeline(), "environment")["dependencies"] = [*listed, *more]
    elif lines:
        draft.remarks.append(f"The source also needs {quoted(lines)}. Add that to `{listed}`.")


def _asked_for(draft: Draft, module: str) -> str:
    """A variable with no default, so that a deployment asks, and does not fail at the import."""
    name = f"{module.lower().strip('_')}_package"
    description = f"Where `{module}` is installed from, such as a wheel in a volume."
    opened(draft.document, "variables").setdefault(name, {"description": description})
    draft.remarks.append(
        f"`{module}` is not on PyPI. Deploy with `databricks bundle deploy --var {name}=WHEEL`."
    )
    return f"${{var.{name}}}"
