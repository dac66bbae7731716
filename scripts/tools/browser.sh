#!/usr/bin/env bash
# Installs the driver of the console's tests into .tools/browser. They use the
# Chromium on PATH, or the one that WRIT_CHROMIUM names; on Debian, root gets it installed.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ -z "${WRIT_CHROMIUM:-}" ] && ! command -v chromium >/dev/null; then
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "Chromium is missing: install it, or set WRIT_CHROMIUM to a Chrome or Chromium binary" >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-inter fonts-dejavu-core >/dev/null
fi

packages="playwright-core@1.64.1"
if [ "$(cat .tools/browser/installed 2>/dev/null)" != "$packages" ]; then
  mkdir -p .tools/browser
  npm install --prefix .tools/browser --no-audit --no-fund --no-update-notifier --ignore-scripts --save-exact "$packages"
  echo "$packages" > .tools/browser/installed
fi
