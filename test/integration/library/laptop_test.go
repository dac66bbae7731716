//go:build integration && unix

package library

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/service/api"
)

func TestOpenTofu(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(installed(t, "bin/tofu"))+":"+os.Getenv("PATH"))
	d := open(t, "library/laptop", map[string]any{}, local.Options{})
	configure := func(value string) {
		localtest.Write(t, d.dir, map[string][]byte{"infra/main.tf": fmt.Appendf(nil, `resource "terraform_data" "a" { input = %q }`, value)})
	}
	state := func() string {
		text, _ := os.ReadFile(d.dir + "/infra/terraform.tfstate")
		return string(text)
	}
	gated := func() *api.Run { return d.start(t, api.Start{Playbook: "tofu-apply"}, `{"dir": "infra"}`, "waiting") }

	configure("shown")
	r := gated()
	assert.Contains(t, string(r.Gate.Calls[0].Args), "1 to add")
	assert.Empty(t, state())
	configure("edited since")
	r = d.approve(t, r)
	require.Equal(t, "succeeded", r.Status, r.Error)
	assert.Contains(t, state(), `"shown"`)
	assert.NotContains(t, state(), "edited since")

	configure("shown")
	assert.JSONEq(t, `{"changed": false}`, string(d.run(t, "tofu-apply", `{"dir": "infra"}`, "succeeded").Outputs))
	left, err := filepath.Glob(d.dir + "/infra/*.tfplan")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func site(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/down":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/broken":
			_, _ = fmt.Fprint(w, `<p>Welcome back</p><script>missing()</script>`)
		default:
			_, _ = fmt.Fprint(w, `<body><script>document.body.append("Welcome" + " back")</script>`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestBrowser(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("WRIT_CHROMIUM"), "chromium"))
	require.NoError(t, err, "run scripts/tools/browser.sh")
	d := open(t, "library/laptop", map[string]any{"browser": map[string]any{"command": []string{
		installed(t, "node_modules/.bin/playwright-mcp"), "--headless", "--isolated", "--no-sandbox", "--executable-path", chromium, "--config", "browser.json",
	}}}, local.Options{})
	localtest.Write(t, d.dir, map[string][]byte{"browser.json": []byte(`{"browser": {"launchOptions": {"args": [
		"--disable-background-networking", "--disable-component-update", "--no-pings", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}}}`)})
	url := site(t)
	d.run(t, "check-page", fmt.Sprintf(`{"url": %q, "text": "Welcome back"}`, url), "succeeded")
	assert.Contains(t, d.run(t, "check-page", fmt.Sprintf(`{"url": "%s/broken", "text": "Welcome back"}`, url), "failed").Error, "missing is not defined")
	assert.Contains(t, d.run(t, "check-page", fmt.Sprintf(`{"url": %q, "text": "Goodbye"}`, url), "failed").Error, "step shown")
}

func TestEndpoints(t *testing.T) {
	t.Parallel()
	url := site(t)
	d := open(t, ".", map[string]any{"web": map[string]any{"config": map[string]any{"hosts": []string{url}}}}, local.Options{})
	d.run(t, "check-endpoints", fmt.Sprintf(`{"urls": [%q]}`, url), "succeeded")
	assert.Contains(t, d.run(t, "check-endpoints", fmt.Sprintf(`{"urls": [%q, "%s/down"]}`, url, url), "failed").Error, "/down")
}
