#!/bin/sh
# Becomes the emulator, which needs no Docker, on PORT (4566). The functions that
# it runs call back to WRIT_EMULATOR, which is itself by default.
#
# Given CERT and KEY it serves TLS and enforces IAM. The two go together, because
# the buckets' policies refuse plain HTTP.
set -eu
root="$(cd "$(dirname "$0")/.." && pwd)"
port="${PORT:-4566}"
if [ -n "${CERT:-}" ]; then
	set -- AUTH=true USE_SSL=1 MINISTACK_SSL_CERT="$CERT" MINISTACK_SSL_KEY="$KEY" SSL_CERT_FILE="$CERT"
fi
exec env -i PATH="$PATH" TMPDIR="${TMPDIR:-/tmp}" "$@" \
	BIND_HOST=127.0.0.1 GATEWAY_PORT="$port" SFTP_ENABLED=0 IOT_MTLS_ENABLED=0 LOG_LEVEL=WARNING \
	LAMBDA_EXECUTOR=local DOCKER_HOST="unix://$root/.tools/aws/no-docker" \
	AWS_ENDPOINT_URL="${WRIT_EMULATOR:-http://127.0.0.1:$port}" AWS_EC2_METADATA_DISABLED=true \
	"$root/.tools/aws/venv/bin/python" -m ministack
