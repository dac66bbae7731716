#!/bin/sh
# Deploys WORKSPACE's environment ENV to an emulator that is starting, and signs
# each of its admins in, with a folder of logins for each under .tools/aws/logins.
set -eu
cd "$(dirname "$0")/.."
. localstack/env.sh
workspace="${WORKSPACE:-localstack/workspace}" env="${ENV:-emulator}"
outputs=.tools/aws/outputs.json password='Emulator-0nly!'

curl --silent --fail --retry 30 --retry-delay 1 --retry-all-errors --output /dev/null "$AWS_ENDPOINT_URL/_localstack/health"
localstack/deploy.sh "$workspace" "$env" --outputs-file "$outputs" -c publish=true

.tools/aws/venv/bin/python - "$outputs" "$password" <<'PY' |
import json, os, sys
import botocore.session

(stack,) = json.load(open(sys.argv[1])).values()
api = stack["URL"].split("//")[1].split(".")[0]
pool = botocore.session.get_session().create_client("cognito-idp")
for user in pool.list_users(UserPoolId=stack["UserPool"])["Users"]:
    pool.admin_set_user_password(UserPoolId=stack["UserPool"], Username=user["Username"], Password=sys.argv[2], Permanent=True)
    email = next(a["Value"] for a in user["Attributes"] if a["Name"] == "email")
    print(email, f"{os.environ['AWS_ENDPOINT_URL']}/_aws/execute-api/{api}/writ")
PY
while read -r email url; do
	echo "$password" | WRIT_CONFIG_DIR=".tools/aws/logins/$email" bin/writ -C "$workspace" --env "$env" login --url "$url" --user "$email"
	echo "  alias ${email%@*}='WRIT_CONFIG_DIR=$PWD/.tools/aws/logins/$email $PWD/bin/writ -C $(cd "$workspace" && pwd) --env $env'"
done
