#!/usr/bin/env bash
# Installs two MCP servers that others wrote, and a validator of state machines, into .tools/servers.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages="@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31 asl-validator@4.0.0"
if [ "$(cat .tools/servers/installed 2>/dev/null)" != "$packages" ]; then
  mkdir -p .tools/servers
  # shellcheck disable=SC2086
  npm install --prefix .tools/servers --no-audit --no-fund --no-update-notifier --ignore-scripts --save-exact $packages
  echo "$packages" > .tools/servers/installed
fi
