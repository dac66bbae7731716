//go:build integration

// Package mcp holds Writ's client and server to the protocol's own conformance suite and SDK.
package mcp

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	home, _ = filepath.Abs("../../../.tools/mcp")

	clientScenarios = []string{"initialize", "tools_call", "sse-retry", "auth/client-credentials-basic"}
	serverScenarios = []string{
		"server-initialize", "ping", "tools-list", "tools-call-simple-text", "tools-call-error", "json-schema-2020-12",
		"resources-list", "resources-read-text", "prompts-list", "prompts-get-simple", "dns-rebinding-protection",
		"resources-templates-read",
	}
)

func installed(t *testing.T, name string) string {
	path := filepath.Join(home, name)
	_, err := os.Stat(path)
	require.NoError(t, err, "run scripts/tools/mcp.sh")
	return path
}

func suite(t *testing.T, args ...string) string {
	cmd := exec.Command(installed(t, "node/bin/node"), append([]string{"--import", "./loopback.mjs", installed(t, "node_modules/.bin/conformance")}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func conform(t *testing.T, side string, scenarios []string, args ...string) {
	for _, name := range scenarios {
		t.Run(name, func(t *testing.T) {
			assert.Regexp(t, `Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`, suite(t, append([]string{side, "--scenario", name}, args...)...))
		})
	}
}

func TestTheManualAccountsForEveryScenario(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/mcp.md")
	require.NoError(t, err)
	listed := regexp.MustCompile(`(?m)^  - (\S+)`).FindAllStringSubmatch(suite(t, "list"), -1)
	require.NotEmpty(t, listed)
	for _, found := range listed {
		row := regexp.MustCompile("(?m)^\\|.*`" + found[1] + "`.*").Find(manual)
		if assert.NotNil(t, row, found[1]) {
			assert.Equal(t, slices.Contains(slices.Concat(clientScenarios, serverScenarios), found[1]), regexp.MustCompile(`\| Pass \|$`).Match(row), found[1])
		}
	}
}
