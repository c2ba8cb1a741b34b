"""Installs dltlab from the folder that this file is in. Run it as: python3 install.py"""

import sys
from pathlib import Path

if __name__ == "__main__":
    if not (3, 11) <= sys.version_info < (3, 15):
        sys.exit("dltlab needs Python 3.11 to 3.14, and this is " + sys.version.split()[0])
    here = Path(__file__).resolve().parent
    sys.path.insert(0, str(next(here.glob("wheels/dltlab-*.whl"))))
    from dltlab.bootstrap.offline import install

    install(here)
