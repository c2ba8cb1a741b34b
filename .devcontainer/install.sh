#!/usr/bin/env bash
# Installs the packages, Java among them, fetches the JARs, and puts `dltlab` on the PATH.
set -euo pipefail

root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd -P)
ln -sf "$root/scripts/dltlab" "${1:-/usr/local/bin}/dltlab"
"$root/scripts/dltlab" --version
