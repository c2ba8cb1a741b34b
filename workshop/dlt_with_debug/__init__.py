"""`dlt_with_debug` in a Jupyter kernel. dltlab's own runs put the same module in this place."""

import sys

_ipython = sys.modules.get("IPython")
_shell = _ipython.get_ipython() if _ipython else None
if _shell is None:
    raise ImportError(
        "dlt_with_debug needs a notebook or a pipeline. Run this file with `dltlab exec FILE` "
        "or `dltlab run FILE`, or open it in Jupyter."
    )
# This replaces the module being imported.
_shell.run_line_magic("load_ext", "dltlab.jupyter")
