//go:build integration && unix

package library

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/service/api"
)

// emulator starts a program that listens on $PORT.
func emulator(t *testing.T, script string) (endpoint string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	cmd := exec.Command("sh", "-c", script, root)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), fmt.Sprint("PORT=", free.Addr().(*net.TCPAddr).Port), "TMPDIR=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		_ = cmd.Wait()
	})
	endpoint = "http://" + free.Addr().String()
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	}, time.Minute, 100*time.Millisecond, "the emulator does not answer; has scripts/tools/aws.sh been run?")
	return endpoint
}

// account reaches an emulator through standin.py. With WRIT_REAL_AWS_SERVER=1 it uses AWS's own
// server, which fetches its list of read-only operations from servicereference.us-east-1.amazonaws.com.
func account(t *testing.T, endpoint string) (*desk, func(t *testing.T, command, query string) string) {
	python := installed(t, "venv/bin/python")
	command := []string{python, root + "/test/integration/library/standin.py"}
	if os.Getenv("WRIT_REAL_AWS_SERVER") != "" {
		command = []string{installed(t, "venv/bin/awslabs.aws-api-mcp-server")}
	}
	env := map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1", "HOME": t.TempDir(), "AWS_API_MCP_TELEMETRY": "false", "FASTMCP_CHECK_FOR_UPDATES": "off",
	}
	d := open(t, ".", map[string]any{"aws": map[string]any{"command": command, "env": env}}, local.Options{})

	// The emulator is set up, and its state is read, by another way than the playbooks'.
	return d, func(t *testing.T, command, query string) string {
		t.Helper()
		cmd := exec.Command(python, append([]string{"-m", "awscli", "--output", "text", "--query", query}, strings.Fields(command)...)...)
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return strings.Join(strings.Fields(string(out)), " ")
	}
}

const (
	launch    = "ec2 run-instances --image-id ami-12345678 --instance-type t3.small"
	described = "Reservations[0].Instances[0].[InstanceType,State.Name]"
	grow      = `{"region": "us-east-1", "instance": %q, "type": "m5.large"}`
)

// TestResize uses moto, since MiniStack cannot change an instance's type.
func TestResize(t *testing.T) {
	t.Parallel()
	d, aws := account(t, emulator(t, `MOTO_EC2_LOAD_DEFAULT_AMIS=false exec "$0/.tools/library/venv/bin/moto_server" -H 127.0.0.1 -p "$PORT"`))
	id := aws(t, launch, "Instances[0].InstanceId")
	r := d.run(t, "resize-instance", fmt.Sprintf(grow, id), "succeeded")
	assert.Equal(t, "m5.large running", aws(t, "ec2 describe-instances", described))
	d.rollBack(t, r)
	assert.Equal(t, "t3.small running", aws(t, "ec2 describe-instances", described))
}

func TestAWS(t *testing.T) {
	t.Parallel()
	d, aws := account(t, emulator(t, `exec "$0/localstack/ministack.sh"`))

	t.Run("volumes", func(t *testing.T) {
		const create = "ec2 create-volume --availability-zone us-east-1a --size 1"
		old := aws(t, create, "VolumeId")
		kept := aws(t, create+" --tag-specifications ResourceType=volume,Tags=[{Key=keep,Value=yes},{Key=owner,Value=web}]", "VolumeId")
		r := d.run(t, "find-untagged", `{"region": "us-east-1"}`, "succeeded")
		assert.JSONEq(t, fmt.Sprintf(`{"untagged": [{"id": %q, "missing": ["owner"]}]}`, old), string(r.Outputs))

		r = d.run(t, "retire-volumes", `{"region": "us-east-1"}`, "succeeded")
		assert.JSONEq(t, `{"deleted": [], "snapshots": []}`, string(r.Outputs), "it is not 30 days old")
		r = d.start(t, api.Start{Playbook: "retire-volumes"}, `{"region": "us-east-1", "days": 0}`, "waiting")
		assert.Contains(t, string(api.JSON(r.Gate.Calls)), old)
		r = d.approve(t, r)
		require.Equal(t, "succeeded", r.Status, r.Error)
		assert.Equal(t, kept, aws(t, "ec2 describe-volumes", "Volumes[].VolumeId"))
		assert.Equal(t, "completed", aws(t, "ec2 describe-snapshots", "Snapshots[?VolumeId=='"+old+"'].State"))
	})

	t.Run("a resize that fails starts the instance again", func(t *testing.T) {
		r := d.run(t, "resize-instance", fmt.Sprintf(grow, aws(t, launch, "Instances[0].InstanceId")), "rolled_back")
		assert.Contains(t, r.Error, "InvalidAction")
		assert.Equal(t, "t3.small running", aws(t, "ec2 describe-instances", described))
	})

	t.Run("buckets", func(t *testing.T) {
		for _, name := range []string{"bare", "half", "site"} {
			aws(t, "s3api create-bucket --bucket "+name, "Location")
		}
		aws(t, "s3api delete-public-access-block --bucket bare", "@")
		for _, name := range []string{"half", "site"} {
			aws(t, "s3api put-public-access-block --public-access-block-configuration BlockPublicAcls=true,IgnorePublicAcls=false --bucket "+name, "@")
		}
		state := func(name string) string {
			return aws(t, "s3api get-public-access-block --bucket "+name, "length(values(PublicAccessBlockConfiguration)[?@])")
		}
		r := d.run(t, "block-public-buckets", `{"except": ["site"]}`, "succeeded")
		assert.Equal(t, []string{"4", "4", "1"}, []string{state("bare"), state("half"), state("site")})
		d.rollBack(t, r)
		assert.Equal(t, []string{"0", "1"}, []string{state("bare"), state("half")})
	})

	t.Run("access key", func(t *testing.T) {
		aws(t, "iam create-user --user-name bot", "User.Arn")
		old := aws(t, "iam create-access-key --user-name bot", "AccessKey.AccessKeyId")
		aws(t, "secretsmanager create-secret --name bot-key --secret-string before", "ARN")
		active := func() string {
			return aws(t, "iam list-access-keys --user-name bot", "AccessKeyMetadata[?Status=='Active'].AccessKeyId")
		}
		stored := func() string { return aws(t, "secretsmanager get-secret-value --secret-id bot-key", "SecretString") }
		r := d.run(t, "rotate-access-key", `{"region": "us-east-1", "user": "bot", "secret": "bot-key", "grace": "1s"}`, "succeeded")
		var key struct{ AccessKeyID, SecretAccessKey string }
		require.NoError(t, json.Unmarshal([]byte(stored()), &key))
		assert.NotEqual(t, old, key.AccessKeyID)
		assert.Equal(t, key.AccessKeyID, active())
		for _, path := range []string{"create", "store"} {
			step, err := d.Step(owner(t), &api.StepRequest{RunRef: api.RunRef{ID: r.ID}, Path: path})
			require.NoError(t, err)
			assert.NotContains(t, string(api.JSON(step)), key.SecretAccessKey)
		}
		d.rollBack(t, r)
		assert.Equal(t, []string{old, "before"}, []string{active(), stored()})
	})

	t.Run("port", func(t *testing.T) {
		id := aws(t, "ec2 create-security-group --group-name web --description web", "GroupId")
		for _, cidr := range []string{"0.0.0.0/0", "10.0.0.0/8"} {
			aws(t, "ec2 authorize-security-group-ingress --protocol tcp --port 22 --group-id "+id+" --cidr "+cidr, "Return")
		}
		state := func() string {
			return aws(t, "ec2 describe-security-groups --group-ids "+id, "sort(SecurityGroups[].IpPermissions[].IpRanges[].CidrIp)")
		}
		r := d.run(t, "close-open-port", `{"region": "us-east-1"}`, "succeeded")
		assert.Equal(t, "10.0.0.0/8", state())
		d.rollBack(t, r)
		assert.Equal(t, "0.0.0.0/0 10.0.0.0/8", state())
	})

	t.Run("logs", func(t *testing.T) {
		aws(t, "logs create-log-group --log-group-name /aws/lambda/a", "@")
		state := func() string { return aws(t, "logs describe-log-groups", "logGroups[0].retentionInDays") }
		r := d.run(t, "set-log-retention", `{"region": "us-east-1"}`, "succeeded")
		assert.Equal(t, "90", state())
		d.rollBack(t, r)
		assert.Equal(t, "None", state())
	})
}
