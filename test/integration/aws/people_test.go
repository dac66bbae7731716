//go:build integration

package aws

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cognito "github.com/aws/aws-sdk-go-v2/service/cognitoidentityprovider"
	"github.com/aws/aws-sdk-go-v2/service/cognitoidentityprovider/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/aws/login"
	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/shared/surface/client"
)

// terminal is somebody at the CLI, with logins of their own.
type terminal struct {
	*suite
	t      *testing.T
	config string
	env    []string
	stdin  string
}

func (s *suite) terminal(t *testing.T) *terminal {
	return &terminal{suite: s, t: t, config: t.TempDir()}
}

// exits runs writ, which has to end with the status, and gives what it printed.
func (p *terminal) exits(status int, args ...string) string {
	p.t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(p.t.Context(), p.writ, append([]string{"-C", p.workspace(), "--env", env}, args...)...)
	cmd.Env = append(append(os.Environ(), "WRIT_CONFIG_DIR="+p.config), p.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(p.stdin), &out, &errs
	_ = cmd.Run()
	require.Equal(p.t, status, cmd.ProcessState.ExitCode(), "writ %s\n%s%s", args, &out, &errs)
	if status == 2 {
		return errs.String()
	}
	return out.String()
}

func (p *terminal) run(status int, args ...string) (r api.Run) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.exits(status, append(args, "--json")...)), &r))
	return r
}

const temporary, password = "Temp0rary-password!", "Chosen-passw0rd!"

// invited signs an admin in for the first time. The invitation is not delivered, so its password is replaced.
func (s *suite) invited(t *testing.T, email string) *terminal {
	must(cognito.NewFromConfig(s.AWS).AdminSetUserPassword(t.Context(), &cognito.AdminSetUserPasswordInput{
		UserPoolId: &s.UserPool, Username: &email, Password: new(temporary),
	}))
	p := s.terminal(t)
	p.stdin = "wrong\n"
	assert.Contains(t, p.exits(2, "login", "--url", s.url, "--user", email), "Incorrect")
	p.stdin = temporary + "\n" + password + "\n" + password + "\n"
	assert.Contains(t, p.exits(0, "login", "--url", s.url, "--user", email), "as "+email+". Groups: admins.")
	return p
}

const retire = `
description: Retire a host of the fleet
inputs: {host: {type: string}}
steps:
  - {id: look, call: fleet.get, with: {v: "${{ inputs.host }}"}}
  - {id: drop, call: fleet.drop, with: {v: "${{ steps.look.v }}"}}
outputs: {dropped: "${{ steps.drop.v }}"}
`

func (s *suite) firstDay(t *testing.T) {
	assert.Contains(t, s.terminal(t).exits(2, "runs"), "writ login --env test --url")
	must(cognito.NewFromConfig(s.AWS).AdminAddUserToGroup(t.Context(), &cognito.AdminAddUserToGroupInput{
		UserPoolId: &s.UserPool, Username: new("approver@example.com"), GroupName: new("approvers"),
	}))
	admin := s.invited(t, "admin@example.com")
	approver := s.terminal(t)
	must(cognito.NewFromConfig(s.AWS).AdminSetUserPassword(t.Context(), &cognito.AdminSetUserPasswordInput{
		UserPoolId: &s.UserPool, Username: new("approver@example.com"), Password: new(password), Permanent: true,
	}))
	approver.stdin = password + "\n"
	assert.Contains(t, approver.exits(0, "login", "--url", s.url, "--user", "approver@example.com"), "admins, approvers")
	assert.EqualValues(t, 0o600, must(os.Stat(filepath.Join(admin.config, env+".json"))).Mode().Perm())

	doctor := admin.exits(0, "doctor")
	assert.Regexp(t, `ok +server vault`, doctor)
	first := must(s.Catalogs.History(t.Context()))
	require.Len(t, first, 1)
	assert.Equal(t, "cdk deploy", first[0].Publisher)

	s.write(t, map[string][]byte{"playbooks/retire.yaml": []byte(retire)})
	admin.exits(0, "publish")
	assert.Contains(t, admin.exits(0, "search", "retire a host"), "retire")
	assert.Equal(t, run.Waiting, admin.run(3, "ask", "retire a host", "host=web-0").Status)

	r := admin.run(3, "run", "retire", "host=web-1")
	assert.NotContains(t, s.fleet.Log(), "drop:web-1")
	require.Eventually(t, func() bool { return len(s.notices) > 0 && <-s.notices == r.ID }, 30*time.Second, 20*time.Millisecond, "no notice of the gate came")
	admin.exits(2, "approve", r.ID, "--yes")
	r = approver.run(0, "approve", r.ID, "--digest", r.Gate.Digest)
	assert.JSONEq(t, `{"dropped": "web-1"}`, string(r.Outputs))
	assert.Subset(t, s.fleet.Log(), []string{"get:web-1", "drop:web-1"})
	assert.Contains(t, admin.exits(0, "audit", r.ID), "approved by approver@example.com")
	assert.NotEmpty(t, must(s.Runs.Journal.List(t.Context(), r.ID, "drop#")), "the audit is in DynamoDB")
	admin.exits(0, "audit", "verify")

	admin.exits(0, "publish", "--restore", first[0].Digest[:12])
	assert.Contains(t, admin.exits(2, "run", "retire", "host=web-2"), "retire")

	t.Setenv("WRIT_CONFIG_DIR", admin.config)
	saved := must(login.Load(env))
	saved.IDToken, saved.Expires = "spent", time.Now()
	require.NoError(t, saved.Save())
	admin.exits(0, "runs")
	assert.NotEqual(t, "spent", must(login.Load(env)).IDToken, "the renewed login is saved")

	admin.env = []string{"WRIT_URL=" + s.url + "-elsewhere"}
	assert.Contains(t, admin.exits(2, "runs"), "not signed in to")
}

func (s *suite) otherSignIns(t *testing.T) {
	ctx, pool := t.Context(), cognito.NewFromConfig(s.AWS)
	s.publish(t, "look", "steps: [{id: look, call: fleet.get, with: {v: look}}]")
	must(pool.AdminSetUserPassword(ctx, &cognito.AdminSetUserPasswordInput{
		UserPoolId: &s.UserPool, Username: new("admin@example.com"), Password: new(password), Permanent: true,
	}))
	tokens := must(pool.InitiateAuth(ctx, &cognito.InitiateAuthInput{
		AuthFlow: types.AuthFlowTypeUserPasswordAuth, ClientId: &s.ClientID, AuthParameters: map[string]string{"USERNAME": "admin@example.com", "PASSWORD": password},
	})).AuthenticationResult

	for name, c := range map[string]*client.Client{
		"no token": client.New(s.url, nil), "an access token": client.WithToken(s.url, *tokens.AccessToken),
		"a damaged token": client.WithToken(s.url, *tokens.IdToken+"AAAA"), "an unknown token": client.WithToken(s.url, "writ_unknown"),
	} {
		_, err := c.Me(ctx, &api.Nothing{})
		require.Error(t, err, name)
		assert.Equal(t, http.StatusUnauthorized, api.ErrorOf(err).Status, name)
	}
	_, err := client.WithToken(s.url+"/iam", *tokens.IdToken).Me(ctx, &api.Nothing{})
	assert.Error(t, err, "the IAM prefix takes no token")

	req := &api.TokenRequest{}
	req.Body.Name, req.Body.Client = "chat", true
	chat := s.terminal(t)
	chat.env = []string{"WRIT_URL=" + s.url, "WRIT_TOKEN=" + must(client.WithToken(s.url, *tokens.IdToken).CreateToken(ctx, req)).Token}
	assert.Equal(t, "admin@example.com", chat.run(0, "run", "look").Requester)

	key, robot := s.user(t, "robot", "execute-api:Invoke"), s.terminal(t)
	robot.env = []string{"AWS_ACCESS_KEY_ID=" + key.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + key.SecretAccessKey}
	assert.Contains(t, robot.exits(0, "login", "--url", s.url, "--iam", "--json"), "iam:arn:aws:iam::000000000000:user/robot")
	assert.Equal(t, "robot", robot.run(0, "run", "look").Requester)
	assert.Equal(t, s.URL, must(login.StackURL(ctx, env)))
	assert.Contains(t, robot.exits(0, "call", "signed.get", "v=signed"), "signed")
}
