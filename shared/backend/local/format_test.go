package local_test

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/base/auth"
	"writ/shared/connect/tools"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

var record = flag.String("record", "", "write this version's state to a new directory of testdata/formats; never change an old one")

// thenClock runs from the time at which every fixture was recorded, so that no gate has expired.
type thenClock struct {
	run.RealClock
	behind time.Duration
}

func (c thenClock) Now() time.Time { return time.Now().Add(-c.behind) }

var then = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// echo answers with its text, and loses the answer to "lost".
type echo struct {
	instant
	sent chan any
}

func (e echo) Call(_ context.Context, req tools.Request) (any, error) {
	if e.sent <- req.Args["text"]; req.Args["text"] == "lost" {
		return nil, tools.Errorf(tools.Lost, "no answer")
	}
	return req.Args["text"], nil
}

var fixtureOwner = auth.With(context.Background(), auth.Principal{Identity: "local:owner", Person: "owner", Owner: true})

// openFixture serves a state directory, under a key that is no secret.
func openFixture(t *testing.T, dir string, at time.Time, playbook string) (*local.Deployment, chan any) {
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	sent := make(chan any, 100)
	return localtest.Open(t, map[string][]byte{
		".writ/signing-key.pem":        pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}),
		"registry/servers/s.yaml":      []byte("url: https://s.example.com/mcp\ntools: {echo: {effect: \"args.text == 'gate' ? 'destroy' : 'write'\"}}"),
		"registry/servers/s.lock.json": []byte(`{"version": 1, "tools": {"echo": {"effect": "write", "input_schema": {"type": "object"}}}}`),
		"playbooks/p.yaml":             []byte(playbook),
	}, local.Options{Workspace: dir, Tools: echo{sent: sent}, Clock: thenClock{behind: time.Since(at)}}), sent
}

func recordFixture(t *testing.T, to string) {
	dir := t.TempDir()
	d, _ := openFixture(t, dir, then, `
inputs: {case: {type: string}}
lock: {key: "${{ inputs.case }}"}
steps:
  - {id: each, foreach: [a, b], steps: [{id: x, call: s.echo, with: {text: "${{ item }}"}, undo: {call: s.echo, with: {text: "un-${{ result }}"}}}]}
  - {id: event, if: inputs.case == 'event', wait: {event: go}}
  - {id: last, call: s.echo, with: {text: "${{ inputs.case }}"}, undo: none}
outputs: {first: "${{ steps.each[0].x }}", big: 9007199254740993}`)
	for _, name := range []string{"done", "event", "gate", "lost"} {
		_, err := d.Service.Start(fixtureOwner, &api.StartRequest{Key: name, Body: api.Start{Playbook: "p", Inputs: api.Object{"case": name}}})
		require.NoError(t, err)
		require.NoError(t, d.Engine.Drain(t.Context()))
	}

	db, err := sql.Open("sqlite", filepath.Join(dir, ".writ", "journal.db"))
	require.NoError(t, err)
	var dump string
	require.NoError(t, db.QueryRow(`SELECT group_concat(line, ';' || char(10)) FROM (
		SELECT sql AS line FROM sqlite_schema WHERE sql IS NOT NULL
		UNION ALL SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version
		UNION ALL SELECT format('INSERT INTO entries VALUES (%Q, %Q, %d, %Q, %Q, %s, CAST(%Q AS BLOB))', run, key, at, facts, digest, quote(mac), CAST(value AS TEXT)) FROM entries
		UNION ALL SELECT format('INSERT INTO records VALUES (%Q, %Q, %Q)', tab, key, value) FROM records
		UNION ALL SELECT format('INSERT INTO catalogs VALUES (%Q, %s)', digest, quote(content)) FROM catalogs)`).Scan(&dump))
	require.NoError(t, db.Close())
	anchors, err := os.ReadFile(filepath.Join(dir, ".writ", "anchors.jsonl"))
	require.NoError(t, err)
	require.NoDirExists(t, to)
	localtest.Write(t, to, map[string][]byte{"journal.sql": []byte(dump + ";\n"), "anchors.jsonl": anchors})
}

// What a released version stored has to open, and its runs to finish, in every later one.
func TestEveryStoredFormatStillWorks(t *testing.T) {
	if *record != "" {
		recordFixture(t, filepath.Join("testdata", "formats", *record))
	}
	fixtures, err := filepath.Glob("testdata/formats/*")
	require.NoError(t, err)
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			d, sent := restoreFixture(t, fixture)
			finishFixture(t, d.Service)
			assert.Equal(t, "event a b gate un-b un-a", drain(sent))
		})
	}
}

// restoreFixture serves a copy of a fixture, an hour after it was recorded.
func restoreFixture(t *testing.T, fixture string) (*local.Deployment, chan any) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, ".writ"), os.DirFS(fixture)))
	dump, err := os.ReadFile(filepath.Join(fixture, "journal.sql"))
	require.NoError(t, err)
	db, err := sql.Open("sqlite", filepath.Join(dir, ".writ", "journal.db"))
	require.NoError(t, err)
	_, err = db.Exec("BEGIN;" + string(dump) + "COMMIT")
	require.NoError(t, errors.Join(err, db.Close()))
	return openFixture(t, dir, then.Add(time.Hour), "steps: [{id: changed, set: 1}]")
}

// drain gives the calls that have been sent since it was last called.
func drain(sent chan any) string {
	var calls []string
	for len(sent) > 0 {
		calls = append(calls, (<-sent).(string))
	}
	return strings.Join(calls, " ")
}

func fixtureRun(key string) api.RunRequest {
	return api.RunRequest{RunRef: api.RunRef{ID: run.ID("key", "owner", key)}, Waiting: api.Waiting{Wait: "1m"}}
}

func finishFixture(t *testing.T, s api.Service) {
	succeeded := func(r *api.Run, err error) {
		require.NoError(t, err)
		assert.Equal(t, `{"big":9007199254740993,"first":"a"}`, string(r.Outputs), r.Error)
	}
	signal := &api.SignalRequest{RunRequest: fixtureRun("event")}
	signal.Body.Event = "go"
	succeeded(s.Signal(fixtureOwner, signal))

	vote := &api.DecideRequest{RunRequest: fixtureRun("gate")}
	waiting, err := s.Run(fixtureOwner, &vote.RunRequest)
	require.NoError(t, err)
	vote.Body.Digest = waiting.Gate.Digest
	succeeded(s.Approve(fixtureOwner, vote))

	resolve := &api.ResolveRequest{RunRequest: fixtureRun("lost")}
	resolve.Body.Step, resolve.Body.As = "last", entry.ResolvedDone
	succeeded(s.Resolve(fixtureOwner, resolve))

	undone, err := s.Rollback(fixtureOwner, &api.ReopenRequest{RunRequest: fixtureRun("done")})
	require.NoError(t, err)
	assert.Equal(t, run.RolledBack, undone.Status)
	verified, err := s.Verify(fixtureOwner, &api.VerifyRequest{})
	require.NoError(t, err)
	assert.Equal(t, 4, verified.Runs)
	assert.Empty(t, verified.Faulty)
}
