#!/usr/bin/env bash
# Installs the type checker of the console's source into .tools/typescript.
set -euo pipefail
cd "$(dirname "$0")/../.."

version=5.9.3
if [ "$(.tools/typescript/node_modules/.bin/tsc --version 2>/dev/null)" != "Version $version" ]; then
  mkdir -p .tools/typescript
  npm install --prefix .tools/typescript --no-audit --no-fund --no-update-notifier --ignore-scripts --save-exact "typescript@$version"
fi
