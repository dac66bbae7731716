#!/bin/sh
# Deploys an environment of a workspace to the emulator at WRIT_EMULATOR:
#   deploy.sh WORKSPACE ENV [arguments for cdk deploy]
set -eu
workspace="$(cd "$1" && pwd)" env="$2"
shift 2
cd "$(dirname "$0")/.."
. localstack/env.sh

root="$PWD"
cdk() { "$root/.tools/aws/node_modules/.bin/cdk" --no-notices --no-color "$@"; }
# Outside the checkout, bootstrapping does not first build the app.
(cd / && cdk bootstrap aws://000000000000/us-east-1)
# An emulator runs the functions on this machine's processor, and cannot stream a reply.
cdk deploy --require-approval never --progress events \
	-c env="$env" -c workspace="$workspace" -c architecture="$(go env GOHOSTARCH)" -c streaming=false "$@"
