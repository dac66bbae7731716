#!/usr/bin/env bash
# Installs the pinned golangci-lint into .tools/bin.
set -euo pipefail
cd "$(dirname "$0")/../.."

version=2.15.0
if [ "$(.tools/bin/golangci-lint version --short 2>/dev/null)" != "$version" ]; then
  GOBIN="$PWD/.tools/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
