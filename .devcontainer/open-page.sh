#!/usr/bin/env bash
# Serves the page on the port that the editor forwards. It stays on loopback, and needs its token.
set -euo pipefail

cd "$(dirname "$0")/.."
port=8600

# One token for the container's life, so that the address holds when the editor attaches again.
kept=$HOME/.dltlab-page-token
[ -s "$kept" ] || (umask 077 && python3 -c 'import secrets; print(secrets.token_hex(20))' >"$kept")
DLTLAB_UI_TOKEN=$(cat "$kept")
export DLTLAB_UI_TOKEN

flags=(--no-browser --port "$port")
address=http://127.0.0.1:$port
if [ -n "${CODESPACE_NAME:-}" ]; then
    host=$CODESPACE_NAME-$port.$GITHUB_CODESPACES_PORT_FORWARDING_DOMAIN
    flags+=(--allow-host "$host")
    address=https://$host
fi

echo "Open $address/?token=$DLTLAB_UI_TOKEN"
(exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null || exec scripts/dltlab ui "${flags[@]}" >/dev/null
