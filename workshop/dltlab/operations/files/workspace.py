from dltlab.operations.files.access import FileAccess as Workspace  # noqa: F401
