#!/bin/sh
# Makes .tools/postgres/bin hold PostgreSQL's initdb and postgres: those already
# on this machine if there are any, else conda-forge's.
set -eu
cd "$(dirname "$0")/../.."
target=.tools/postgres
[ -x "$target/bin/initdb" ] && exit 0

for bin in /usr/lib/postgresql/*/bin "$(pg_config --bindir 2>/dev/null || true)"; do
	if [ -x "$bin/initdb" ]; then
		mkdir -p "$target"
		ln -sfn "$bin" "$target/bin"
		exit 0
	fi
done

if ! command -v micromamba >/dev/null; then
	echo "PostgreSQL is missing: install it (apt-get install postgresql, brew install postgresql), or micromamba" >&2
	exit 1
fi
rm -rf "$target"
micromamba create --yes --quiet --prefix "$PWD/$target" --channel conda-forge postgresql=17
