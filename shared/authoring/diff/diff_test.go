package diff

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/lang/catalog"
	"writ/shared/lang/check"
	"writ/shared/lang/workspace"
)

func base(t *testing.T) *txtar.Archive {
	archive, err := txtar.ParseFile("testdata/base.txt")
	require.NoError(t, err)
	return archive
}

// edited gives the sample catalog with texts replaced, in pairs of old and new.
func edited(t *testing.T, edits ...string) *catalog.Catalog {
	files := map[string][]byte{}
	for _, f := range txtar.Parse([]byte(strings.NewReplacer(edits...).Replace(string(txtar.Format(base(t)))))).Files {
		files[f.Name] = f.Data
	}
	c, faults := catalog.Parse(files)
	require.NoError(t, append(faults, check.Catalog(c)...).Err())
	return c
}

func TestWhatLoosens(t *testing.T) {
	const restart = "step restart: the call of s.restart "
	for _, c := range [][]string{
		{"", "id: restart", "id: renamed", "description: Old", "description: New"},
		{"", "[run, read]", "[run]", `"look": {"effect": "read"`, `"extra": {"effect": "read", "input_schema": {}}, "look": {"effect": "read"`, "tools: [s.look]", "tools: [s.look]\nexamples: [a]"},
		{"playbook outer: new write in step drop: call of s.drop", "  - playbook: inner", "  - playbook: inner\n  - {id: drop, call: s.drop}"},
		{"playbook outer: " + restart + "has other arguments: {host: b}", "host: a", "host: b"},
		{"playbook inner: removed gate: approval by 2 of group leads", "count: 2", "count: 1"},
		{restart + "loses its approval by 2 of group leads", "id: restart", "id: restart\n    needs: []"},
		{restart + "loses its approval by 2 of group leads", "  - approve", "  - if: false\n    approve"},
		{restart + "loses its approval by 2 of group leads", "  - approve", "  - on_error: continue\n    approve"},
		{restart + "loses its undo", "    undo: {call: s.restart, with: {host: old}}\n", ""},
		{restart + "is sent again when true", "id: restart", "id: restart\n    retry: {when: true}"},
		{"tool s.drop: loosened effect: from destroy to write", `"effect": "destroy"`, `"effect": "write"`},
		{"playbook purge: removed gate: 1 of group approvers (default: it destroys)", `"effect": "destroy"`, `"effect": "write"`},
		{"tool s.restart: is now taken to be idempotent", "url: http://a", "url: http://a\ntools: {restart: {idempotent: true}}"},
		{"server s: changed endpoint: from http://a to http://b", "http://a", "http://b"},
		{"server s: changed endpoint: its auth", "url: http://a", "url: http://a\nauth: {bearer: hunter2}"},
		{"server s: changed endpoint: its tool_prefix", "url: http://a", "url: http://a\ntool_prefix: prod_"},
		{"server s in prod: changed endpoint: from http://a to http://c", "region:", "servers: {s: {url: 'http://c'}}\nregion:"},
		{"rule keep: removed rule: it denies when call.tool == 'x'", "rules: [{name: keep, when: call.tool == 'x', deny: Never}]", ""},
		{"rule keep: it now waives the default gates", "deny: Never", "allow: Fine"},
		{"group oncall: new grant: run, read, break-glass; playbooks outer", "[run, read]", "[run, read, break-glass]"},
		{"agent a: gains the tools s.drop, s.restart", "tools: [s.look]", "tools: [s.*]"},
		{"environment prod: eve joins admins and signs in as token:*", "region:", "people: {eve: {identities: ['token:*'], groups: [admins]}}\nregion:"},
		{"playbook purge: new cron trigger (0 1 * * * UTC) as purge", "status: draft", "status: active"},
	} {
		report, said := Compare(edited(t), edited(t, c[1:]...), "prod"), ""
		for _, f := range report.Findings {
			if f.Loosens {
				said += f.Subject + ": " + f.Message + "\n"
			}
		}
		assert.Contains(t, said, c[0])
		assert.Equal(t, c[0] == "", said == "", said)
		assert.NotContains(t, report.Markdown(), "hunter2")
	}
}

func TestMarkdown(t *testing.T) {
	assert.Contains(t, Compare(edited(t), edited(t), "local").Markdown(), "It changes no write")
	assert.Equal(t, string(base(t).Comment), Compare(edited(t), edited(t, "steps: [call: s.drop]", "steps: [call: s.restart]"), "local").Markdown())
}

func TestTheBaseIsReadFromGit(t *testing.T) {
	repository := t.TempDir()
	dir := filepath.Join(repository, "ops é")
	require.NoError(t, txtar.Write(base(t), dir))
	require.NoError(t, os.Symlink("inner.yaml", filepath.Join(dir, "playbooks/linked.yaml")))
	committed, err := workspace.Read(dir)
	require.NoError(t, err)
	for _, args := range []string{"init -q", "add .", "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm base"} {
		out, err := exec.Command("git", append([]string{"-C", repository}, strings.Fields(args)...)...).CombinedOutput()
		require.NoError(t, err, string(out))
	}
	require.NoError(t, os.Remove(filepath.Join(dir, "playbooks/purge.yaml")))

	files, err := workspace.ReadAt(t.Context(), dir, "HEAD")
	require.NoError(t, err)
	assert.Equal(t, committed, files)
	_, err = workspace.ReadAt(t.Context(), dir, "--help")
	assert.ErrorContains(t, err, "cannot find the commit")
}
