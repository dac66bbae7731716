#!/bin/sh
# Installs Schemathesis into .tools/schemathesis.
set -eu
cd "$(dirname "$0")/../.."
version=4.32.5
target=.tools/schemathesis
[ "$(cat "$target/version" 2>/dev/null)" = "$version" ] && exit 0
python3 -m venv --clear "$target"
"$target/bin/pip" install --quiet --disable-pip-version-check "schemathesis==$version"
echo "$version" >"$target/version"
