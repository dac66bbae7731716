package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// writ is `writ serve` in a process of its own, with every check on and a rule to evaluate.
type writ struct {
	*child
	binary, dir, url, token string
	client                  *http.Client
}

func workspace(url string) map[string]string {
	chain := "inputs: {text: {type: string}}\nsteps:\n  - {id: s0, call: bench.echo, with: {text: \"${{ inputs.text }}\"}}\n"
	for i := 1; i < chainLength; i++ {
		chain += fmt.Sprintf("  - {id: s%d, call: bench.echo, with: {text: \"${{ steps.s%d }}\"}}\n", i, i-1)
	}
	return map[string]string{
		"registry/servers/bench.yaml":  "url: " + url,
		"registry/policies/bench.yaml": "rules: [{name: freeze, when: \"call.profile == 'prod' && call.effect != 'read'\", deny: Frozen}]",
		"playbooks/chain.yaml":         chain,
		"playbooks/fan.yaml": fmt.Sprintf(`inputs: {text: {type: string}, items: {type: integer}}
steps:
  - id: each
    foreach: ${{ lists.range(inputs.items) }}
    concurrency: %d
    steps: [{id: echo, call: bench.echo, with: {text: "${{ inputs.text }}"}}]`, fanWidth),
		"playbooks/wait.yaml":  "steps: [{id: go, wait: {event: go}}]",
		"playbooks/brief.yaml": "steps: [{id: one, set: 1}]",
	}
}

func openWrit(binary, dir string, files map[string]string) (w *writ, err error) {
	w = &writ{binary: binary, dir: filepath.Join(dir, "writ"), client: keepAlive()}
	for name, text := range files {
		path := filepath.Join(w.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return nil, err
		}
	}
	if _, err := w.command("lock"); err != nil {
		return nil, err
	}
	if w.token, err = w.command("token", "create", "bench"); err != nil {
		return nil, err
	}
	return w, w.serve()
}

func (w *writ) command(args ...string) (string, error) {
	cmd := exec.Command(w.binary, append([]string{"-C", w.dir}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

func (w *writ) serve() (err error) {
	w.child, err = spawn(w.binary, "-C", w.dir, "serve", "--addr", "127.0.0.1:0")
	w.url = w.line[max(0, strings.Index(w.line, "http")):]
	return err
}

func (w *writ) request(method, path, body string) ([]byte, error) {
	req, err := http.NewRequest(method, w.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+w.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := w.client.Do(req)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.500s", resp.Status, text)
	}
	return text, errors.Join(err, resp.Body.Close())
}

const anyNumber = -1

// run starts a run, and requires its status and its number of writes.
func (w *writ) run(body, status string, writes int) (id string, err error) {
	text, err := w.request(http.MethodPost, "/v1/runs?wait=5m", body)
	var r struct {
		ID, Status string
		Usage      struct{ Writes int }
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err == nil && (r.Status != status || r.Usage.Writes != writes && writes != anyNumber) {
		err = fmt.Errorf("the run is not as it should be: %.800s", text)
	}
	return r.ID, err
}

func (w *writ) chain() error {
	_, err := w.run(`{"playbook": "chain", "inputs": {"text": "`+payload+`"}}`, "succeeded", chainLength)
	return err
}

func (w *writ) fan(items int) error {
	_, err := w.run(fmt.Sprintf(`{"playbook": "fan", "inputs": {"text": %q, "items": %d}}`, payload, items), "succeeded", items)
	return err
}
