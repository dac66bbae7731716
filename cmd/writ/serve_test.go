package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local/localtest"
	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/shared/surface/client"
	"writ/test/scenario"
)

// desk runs the CLI in a workspace with the server s.
type desk struct {
	t      *testing.T
	dir    string
	target *scenario.Target
	// env is added to the environment of every command.
	env []string
}

func newDesk(t *testing.T, files map[string]string) *desk {
	s := &desk{t: t, dir: t.TempDir(), target: scenario.NewTarget(t)}
	localtest.Write(t, s.dir, s.target.Files("s"))
	for name, text := range files {
		localtest.Write(t, s.dir, map[string][]byte{name: []byte(text)})
	}
	return s
}

func (s *desk) command(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command("writ", append([]string{"-C", s.dir}, args...)...)
	cmd.Env = slices.Concat(os.Environ(), []string{"WRIT_STATE_DIR=", "WRIT_ENV=", "WRIT_CONFIG_DIR=" + s.dir + "/.config"}, s.env, env)
	cmd.Stderr = s.t.Output()
	return cmd
}

func (s *desk) writ(args ...string) string {
	out, err := s.command(nil, args...).Output()
	assert.NoError(s.t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// serve starts `writ serve`, and gives its address and the way to kill it.
func (s *desk) serve() (url string, kill func()) {
	cmd := s.command(nil, "serve", "--addr", "127.0.0.1:0", "--json")
	out, err := cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	kill = sync.OnceFunc(func() {
		assert.NoError(s.t, cmd.Process.Kill())
		_ = cmd.Wait()
	})
	s.t.Cleanup(kill)
	var served struct{ URL string }
	require.NoError(s.t, json.NewDecoder(bufio.NewReader(out)).Decode(&served))
	return served.URL, kill
}

func request(t *testing.T, method, url, token, body string, header ...string) (int, string) {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	return resp.StatusCode, string(text)
}

func TestServe(t *testing.T) {
	t.Parallel()
	s := newDesk(t, map[string]string{"playbooks/drop.yaml": `
inputs: {n: {type: integer}}
steps: [{id: a, call: s.drop, with: {v: "${{ inputs.n }}"}}]
outputs: {v: "${{ steps.a.v }}"}`})
	asker, reviewer := s.writ("token", "create", "asker", "--group", "approvers"), s.writ("token", "create", "reviewer", "--group", "approvers")
	url, kill := s.serve()

	status, _ := request(t, "GET", url+"/health", "", "")
	assert.Equal(t, http.StatusOK, status)
	status, _ = request(t, "GET", url+"/v1/runs", "writ_guess", "")
	assert.Equal(t, http.StatusUnauthorized, status)
	_, text := request(t, "GET", url+"/openapi.json", asker, "")
	assert.Contains(t, text, `"/v1/runs/{id}/approve"`)
	status, text = request(t, "POST", url+"/v1/runs", asker, `{"playbok": "drop"}`)
	assert.Equal(t, http.StatusUnprocessableEntity, status)
	assert.Contains(t, text, "playbok")

	const body = `{"playbook": "drop", "inputs": {"n": 9007199254740993}}`
	status, text = request(t, "POST", url+"/v1/runs?wait=30s", asker, body, "Idempotency-Key", "k")
	require.Equal(t, http.StatusOK, status, text)
	var r api.Run
	require.NoError(t, json.Unmarshal([]byte(text), &r))
	require.Equal(t, run.Waiting, r.Status)
	_, text = request(t, "POST", url+"/v1/runs", asker, body, "Idempotency-Key", "k")
	assert.Contains(t, text, r.ID)
	status, _ = request(t, "POST", url+"/v1/runs", asker, `{"playbook": "drop", "inputs": {"n": 1}}`, "Idempotency-Key", "k")
	assert.Equal(t, http.StatusConflict, status)

	kill()
	url, _ = s.serve()
	vote := fmt.Sprintf(`{"digest": %q}`, r.Gate.Digest)
	status, _ = request(t, "POST", url+"/v1/runs/"+r.ID+"/approve", asker, vote)
	assert.Equal(t, http.StatusForbidden, status)
	out, err := s.command([]string{"WRIT_URL=" + url, "WRIT_TOKEN=" + reviewer}, "--env", "remote", "approve", r.ID).Output()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "v  = 9007199254740993")
	assert.Equal(t, []string{"drop:9007199254740993"}, s.target.Log())

	s.writ("token", "revoke", "asker")
	status, _ = request(t, "GET", url+"/v1/runs", asker, "")
	assert.Equal(t, http.StatusUnauthorized, status)
}

// One state directory, with a server and several commands on it at once.
func TestProcessesShareAStateDirectory(t *testing.T) {
	t.Parallel()
	s := newDesk(t, map[string]string{
		"playbooks/locked.yaml": `
inputs: {v: {type: string}}
lock: {key: one}
steps: [{id: a, call: s.put, with: {v: "${{ inputs.v }}"}}, {id: b, call: s.get, with: {v: "${{ inputs.v }}"}}]`,
		"playbooks/two.yaml": `
steps:
  - id: both
    parallel:
      - {id: held, call: s.put, with: {v: held, after: signalled}}
      - {id: other, steps: [{id: event, wait: {event: go}}, {id: b, call: s.put, with: {v: signalled}}]}`,
	})
	var wg sync.WaitGroup
	for i := range 6 {
		wg.Go(func() { s.writ("run", "locked", fmt.Sprint("v=", i)) })
	}
	token := s.writ("token", "create", "asker")
	url, _ := s.serve()
	wg.Wait()
	log := s.target.Log()
	require.Len(t, log, 12)
	for i := 0; i < len(log); i += 2 {
		assert.Equal(t, strings.Replace(log[i], "put", "get", 1), log[i+1], "the lock keeps runs apart")
	}

	// A command wakes one branch of a run that the server is driving.
	r, err := client.WithToken(url, token).Start(t.Context(), &api.StartRequest{Waiting: api.Waiting{Wait: "30s"}, Body: api.Start{Playbook: "two"}})
	require.NoError(t, err)
	assert.Contains(t, s.writ("signal", r.ID, "go"), "succeeded after")
	assert.Contains(t, s.writ("audit", "verify"), "Verified: 7 runs")
}
