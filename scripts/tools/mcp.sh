#!/usr/bin/env bash
# Installs the MCP conformance suite and the official TypeScript SDK into .tools/mcp.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages="@modelcontextprotocol/conformance@0.1.16 @modelcontextprotocol/sdk@1.32.3"
if [ "$(cat .tools/mcp/installed 2>/dev/null)" != "$packages" ]; then
  mkdir -p .tools/mcp
  # shellcheck disable=SC2086
  npm install --prefix .tools/mcp --no-audit --no-fund --no-update-notifier --ignore-scripts --save-exact $packages
  echo "$packages" > .tools/mcp/installed
fi

# The suite needs Node 22 or later: the one on PATH if it is, else conda-forge's.
[ -x .tools/mcp/node/bin/node ] && exit 0
if node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)'; then
  mkdir -p .tools/mcp/node/bin
  ln -sf "$(command -v node)" .tools/mcp/node/bin/node
elif command -v micromamba >/dev/null; then
  rm -rf .tools/mcp/node
  micromamba create --yes --quiet --prefix "$PWD/.tools/mcp/node" --channel conda-forge nodejs=22
else
  echo "The MCP conformance suite needs Node 22 or later: install it, or micromamba" >&2
  exit 1
fi
