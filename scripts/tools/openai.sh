#!/bin/sh
# Installs OpenAI's Python client into .tools/openai.
set -eu
cd "$(dirname "$0")/../.."
version=3.77.0
target=.tools/openai
[ "$("$target/bin/python" -c 'import openai; print(openai.__version__)' 2>/dev/null)" = "$version" ] && exit 0
python3 -m venv --clear "$target"
"$target/bin/pip" install --quiet --disable-pip-version-check "openai==$version"
