#!/bin/sh
# Installs actionlint into .tools/bin.
set -eu
cd "$(dirname "$0")/../.."
version=v1.7.12
[ "$(.tools/bin/actionlint -version 2>/dev/null | head -n 1)" = "$version" ] && exit 0
GOBIN="$PWD/.tools/bin" go install "github.com/rhysd/actionlint/cmd/actionlint@$version"
