package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ways are the interfaces. Each runs a playbook to its end, and requires a status.
var ways = [...]struct {
	name string
	run  func(w *writ, playbook, status string) error
}{
	{"CLI", func(w *writ, playbook, status string) error {
		out, err := exec.Command(w.binary, "-C", w.dir, "run", playbook).CombinedOutput()
		if (err == nil) != (status == "succeeded") {
			return errors.Join(err, fmt.Errorf("the run is not as it should be: %.800s", out))
		}
		return nil
	}},
	{"HTTP", func(w *writ, playbook, status string) error {
		_, err := w.run(`{"playbook": "`+playbook+`"}`, status, anyNumber)
		return err
	}},
	{"MCP", func(w *writ, playbook, status string) error {
		reply, err := w.mcp("tools/call", `{"name": "start", "arguments": {"playbook": "`+playbook+`"}}`)
		return errors.Join(err, w.confirm(reply, status))
	}},
	{"chat", func(w *writ, playbook, status string) error {
		reply, err := w.chat(playbook)
		return errors.Join(err, w.confirm(reply, status))
	}},
}

var runID = regexp.MustCompile(`(?:"id":"|\[run )(\w{16})`)

// confirm does what the person behind an assistant has to, before its run may write.
func (w *writ) confirm(reply []byte, status string) error {
	id := runID.FindSubmatch(reply)
	if id == nil {
		return fmt.Errorf("the reply names no run: %.800s", reply)
	}
	path := "/v1/runs/" + string(id[1])
	text, err := w.request(http.MethodGet, path+"?passes=1", "")
	for err == nil {
		var r struct {
			Status string
			Gate   *struct{ Digest string }
		}
		if err = json.Unmarshal(text, &r); err != nil || r.Status == status {
			break
		}
		if r.Gate == nil {
			return fmt.Errorf("the run is not as it should be: %.800s", text)
		}
		text, err = w.request(http.MethodPost, path+"/approve?wait=5m&passes=1", `{"digest": "`+r.Gate.Digest+`"}`)
	}
	return err
}

func (w *writ) mcp(method, params string) ([]byte, error) {
	reply, err := w.request(http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "`+method+`", "params": `+params+`}`)
	if err == nil && (!bytes.Contains(reply, []byte(`"result":`)) || bytes.Contains(reply, []byte(`"isError":true`))) {
		err = fmt.Errorf("%s failed: %.800s", method, reply)
	}
	return reply, err
}

// chat makes each conversation differ, or it would be taken for a retry.
func (w *writ) chat(text string) ([]byte, error) {
	return w.request(http.MethodPost, "/v1/chat/completions", fmt.Sprintf(
		`{"model": "writ", "messages": [{"role": "user", "content": %q}, {"role": "assistant", "content": "Hello"}, {"role": "user", "content": %q}]}`, rand.Text(), text))
}

// browse times the console's pages, in the browser that `make tools` installs.
func (s *subject) browse(size string, trials int) error {
	cmd := exec.Command("node", "console.mjs", s.url, s.id, strconv.Itoa(trials))
	cmd.Env = append(os.Environ(), "WRIT_TOKEN="+s.token)
	out, err := cmd.CombinedOutput()
	fmt.Printf("%s: %s", size, out)
	return err
}

// In what follows, RUN stands for the subject's run.

func cli(args ...string) func(*subject) error {
	return func(s *subject) error {
		args := slices.Clone(args)
		if i := slices.Index(args, "RUN"); i >= 0 {
			args[i] = s.id
		}
		_, err := s.command(args...)
		return err
	}
}

func get(path string) func(*subject) error {
	return func(s *subject) error {
		_, err := s.request(http.MethodGet, strings.Replace(path, "RUN", s.id, 1), "")
		return err
	}
}

func post(path, body string) func(*subject) error {
	return func(s *subject) error {
		_, err := s.request(http.MethodPost, path, body)
		return err
	}
}

func tool(name, arguments string) func(*subject) error {
	return func(s *subject) error {
		_, err := s.mcp("tools/call", `{"name": "`+name+`", "arguments": `+strings.Replace(arguments, "RUN", s.id, 1)+`}`)
		return err
	}
}
