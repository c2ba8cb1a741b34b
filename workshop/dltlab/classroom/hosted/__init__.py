"""A hosted room: a JupyterHub on one Linux server, whose seats each get `dltlab ui`."""
