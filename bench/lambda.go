package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// function is a Lambda's source, and an event that it can answer with no store behind it.
type function struct{ name, module, pkg, event, answer string }

var functions = []function{
	{"Bare SDK and mcp-go", ".", "./barelambda", `"http://127.0.0.1:9"`, "us-east-1"},
	{"Router", "..", "./functions/router", `{"resource": "/{proxy+}", "path": "/health", "httpMethod": "GET", "pathParameters": {"proxy": "health"}}`, "200"},
	{"Planner", "..", "./functions/planner", `{}`, "the event holds none"},
	{"Executor", "..", "./functions/executor", `{"op": "step", "protocol": 2, "at": {"run": "0123456789abcdef"}}`, "there is no run"},
}

// measureLambdas times each function from its process's start to its first answer.
func measureLambdas(dir string, trials int) error {
	binaries, times := make([]string, len(functions)), make([][]float64, len(functions))
	for i, f := range functions {
		binaries[i], _ = filepath.Abs(filepath.Join(dir, filepath.Base(f.pkg)))
		build := exec.Command("go", "build", "-C", f.module, "-tags", "lambda.norpc", "-trimpath", "-ldflags", "-s -w", "-o", binaries[i], f.pkg)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	for range 4 * trials {
		for i, f := range functions {
			took, err := f.firstAnswer(binaries[i])
			if err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			times[i] = append(times[i], millis(took))
		}
	}
	for i, f := range functions {
		info, err := os.Stat(binaries[i])
		if err != nil {
			return err
		}
		fmt.Printf("%s: first answer in %.1f ms, %.2f times bare; %d MB\n", f.name, median(times[i]), median(times[i])/median(times[0]), info.Size()/1e6)
	}
	return nil
}

// firstAnswer plays Lambda's runtime API, Secrets Manager and an empty DynamoDB.
func (f function) firstAnswer(binary string) (time.Duration, error) {
	events, answers := make(chan string, 1), make(chan string, 1)
	events <- f.event
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", func(w http.ResponseWriter, r *http.Request) {
		select {
		case event := <-events:
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "1")
			w.Header().Set("Lambda-Runtime-Deadline-Ms", fmt.Sprint(time.Now().Add(time.Minute).UnixMilli()))
			_, _ = io.WriteString(w, event)
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("POST /2018-06-01/runtime/", func(w http.ResponseWriter, r *http.Request) {
		answer, _ := io.ReadAll(r.Body)
		answers <- string(answer)
		w.WriteHeader(http.StatusAccepted)
	})
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"SecretString": "key"}`) })
	server := httptest.NewServer(mux)
	defer server.Close()

	c := &child{Cmd: exec.Command(binary)}
	c.Env = []string{
		"AWS_LAMBDA_RUNTIME_API=" + server.Listener.Addr().String(), "AWS_ENDPOINT_URL=" + server.URL, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
		`WRIT_STACK={"env": "bench", "url": "` + server.URL + `", "journal_table": "journal", "data_table": "data", "mac_secret": "mac", "buffered": true}`,
	}
	began := time.Now()
	if err := c.Start(); err != nil {
		return 0, err
	}
	var answer string
	select {
	case answer = <-answers:
	case <-time.After(10 * time.Second):
	}
	took, err := time.Since(began), c.close()
	if !strings.Contains(answer, f.answer) {
		err = errors.Join(err, fmt.Errorf("it answered %q", answer))
	}
	return took, err
}
