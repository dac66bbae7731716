//go:build integration

package aws

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/stack"
	"writ/shared/base/journal"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/test/scenario"
)

var recordAs = flag.String("record", "", "with -run TestAWS/stored_formats: dump this version's state to a new directory of testdata/formats; never change an old one")

// fixtureServer is in the catalog of every dump, and a run keeps its catalog.
const fixtureServer = "127.0.0.1:29471"

var fixtureKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

type fixtureSigner struct{ journal.Signer }

func (fixtureSigner) Sign(_ context.Context, digest []byte) ([]byte, error) {
	return ed25519.Sign(fixtureKey, digest), nil
}

func (fixtureSigner) PublicKey(context.Context) ([]byte, error) {
	return x509.MarshalPKIXPublicKey(fixtureKey.Public())
}

// useFixtureKeys puts the deployment under keys that are no secret. Its earlier runs can then no longer be read.
func (s *suite) useFixtureKeys(t *testing.T) {
	// A key cannot be taken out of KMS to be kept with a dump.
	s.calls.intercept(t, func(w http.ResponseWriter, c call, body []byte) bool {
		var request struct{ Message []byte }
		return c.action() == "kms:Sign" && json.Unmarshal(body, &request) == nil &&
			json.NewEncoder(w).Encode(map[string][]byte{"Signature": ed25519.Sign(fixtureKey, request.Message)}) == nil
	})
	must(secretsmanager.NewFromConfig(s.AWS).PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: &s.MACSecret, SecretString: new("fixture")}))
	// Under the new key, the deployment refuses to add to its journal. A dump is of another journal, which has that key.
	s.publish(t, "plain", "steps: [{set: 1}]")
	d := s.openFixture(t)
	_, err := d.Service.Start((&scenario.Play{T: t}).Ops(), &api.StartRequest{Body: api.Start{Playbook: "plain"}})
	require.ErrorIs(t, err, run.ErrWrongKey)
	for _, table := range []string{run.KeyTable, run.SummaryTable} {
		for _, record := range s.records(t, table, "") {
			require.NoError(t, journal.Apply(t.Context(), d.Runs.Journal.Store, journal.Delete(table, record.Key)))
		}
	}
	// A function reads the secret as it starts, and a change of its settings makes it start afresh.
	for _, function := range []string{stack.Planner, stack.Executor, stack.Reconciler} {
		must(s.lambda.UpdateFunctionConfiguration(t.Context(), &lambda.UpdateFunctionConfigurationInput{
			FunctionName: new(s.FunctionName(function)), MemorySize: new(int32(1025)),
		}))
	}
}

// openFixture gives a deployment that has nothing cached.
func (s *suite) openFixture(t *testing.T) *backend.Deployment {
	d := must(backend.NewFunction(s.Config, s.AWS, s.Log.Handler()).Open(t.Context()))
	d.Runs.Journal.Signer = fixtureSigner{d.Runs.Journal.Signer}
	return d
}

func fixtureTarget(t *testing.T) *scenario.Target {
	target := scenario.NewTarget(t)
	server := &httptest.Server{Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(must(url.Parse(target.URL)))}}
	eventually(t, fixtureServer+" is free", func() bool {
		server.Listener, _ = net.Listen("tcp", fixtureServer)
		return server.Listener != nil
	})
	server.Start()
	t.Cleanup(server.Close)
	return target
}

// fixtureRun has as its Name the key that it was started with. Each dump has its own, so that all fit in one deployment.
func fixtureRun(t *testing.T, d *backend.Deployment, dump, name string) *scenario.Play {
	key := filepath.Base(dump) + "/" + name
	return &scenario.Play{T: t, Service: d.Service, Name: key, ID: run.ID("key", "requester", key)}
}

func (s *suite) recordFixture(t *testing.T, to string) {
	require.NoDirExists(t, to)
	d, files := s.openFixture(t), fixtureTarget(t).Files("s")
	files["registry/servers/s.yaml"] = []byte("url: http://" + fixtureServer)
	files["registry/policies/ops.yaml"] = []byte(`grants: [{group: ops, actions: ["*"], playbooks: ["*"]}]`)
	// The functions run on the real clock, by which nothing may expire.
	files["registry/environments/test.yaml"] = []byte("{retention: 36000d, limits: {gate_expiry: 36000d}}")
	files["playbooks/p.yaml"] = []byte(`
inputs: {case: {type: string}}
lock: {key: "${{ inputs.case }}"}
steps:
  - {id: each, foreach: [a, b], steps: [{id: x, call: s.put, with: {v: "${{ item }}"}, undo: {call: s.put, with: {v: "un-${{ result.v }}"}}}]}
  - {id: large, if: inputs.case == 'event', call: s.get, with: {v: large, size: 16384}}
  - {id: event, if: inputs.case == 'event', wait: {event: go, within: 36000d}}
  - {id: gate, if: inputs.case == 'gate', approve: {group: ops}, message: Go on}
  - {id: last, call: s.put, with: {v: "${{ inputs.case }}", lose: "${{ inputs.case == 'unknown' ? 1 : 0 }}"}, undo: none}
outputs: {first: "${{ steps.each[0].x.v }}", big: 9007199254740993, large: "${{ inputs.case == 'event' ? size(steps.large.padding) : 16384 }}"}`)
	s.publishFiles(t, files)
	for _, name := range []string{"done", run.WaitEvent, run.WaitGate, run.WaitUnknown} {
		p := fixtureRun(t, d, to, name)
		p.Must(d.Service.Start(p.Ops(), &api.StartRequest{Key: p.Name, Body: api.Start{Playbook: "p", Inputs: api.Object{"case": name}}}))
		if name == "done" {
			p.Ended(run.Succeeded)
			eventually(t, "it is wound up", func() bool { return len(s.records(t, run.OpenTable, p.ID)) == 0 })
		} else {
			p.Waiting(name)
			s.parked(t, p)
		}
	}
	s.dump(t, to)
}

// storedFormats restores what each released version stored, as from a backup: the
// executions are gone, and the functions of this version have to finish the runs.
func (s *suite) storedFormats(t *testing.T) {
	s.useFixtureKeys(t)
	if *recordAs != "" {
		s.recordFixture(t, filepath.Join("testdata", "formats", *recordAs))
		return
	}
	fixtures := must(filepath.Glob("testdata/formats/*"))
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), guard(func(t *testing.T) { s.finishFixture(t, fixture) }))
	}
	t.Run("newer", guard(s.newerFormats))
}

func (s *suite) finishFixture(t *testing.T, dump string) {
	target := fixtureTarget(t)
	s.restore(t, dump)
	d := s.openFixture(t)
	s.hurry(t)
	done, event, gate, unknown := fixtureRun(t, d, dump, "done"), fixtureRun(t, d, dump, "event"), fixtureRun(t, d, dump, "gate"), fixtureRun(t, d, dump, "unknown")
	verify := func() {
		for _, p := range []*scenario.Play{done, event, gate, unknown} {
			proof := must(d.Service.Audit(p.Ops(), &api.RunRef{ID: p.ID})).Proof
			assert.Empty(t, proof.Faults, p.Name)
			assert.Positive(t, proof.Seals, p.Name)
			assert.NotEmpty(t, must(d.Runs.Journal.Anchors.List(t.Context(), p.ID)), p.Name)
		}
	}
	verify()
	succeeded := func(p *scenario.Play) {
		assert.Equal(t, `{"big":9007199254740993,"first":"a","large":16384}`, string(p.Ended(run.Succeeded).Outputs), p.Name)
	}
	event.Waiting(run.WaitEvent)
	event.Signal("go", "1")
	succeeded(event)
	gate.Approve("approver", "ops")
	succeeded(gate)
	unknown.Resolve("last", entry.ResolvedDone, "{}")
	succeeded(unknown)
	succeeded(done)
	done.Must(done.RollBack())
	done.Ended(run.RolledBack)
	assert.Equal(t, "put:event put:gate put:un-b put:un-a", strings.Join(target.Log(), " "))
	verify()
}

func (s *suite) newerFormats(t *testing.T) {
	d := s.openFixture(t)
	store := func(header string) string {
		id := run.ID()
		start := d.Runs.Journal.Entry(id, string(entry.HeaderKey), time.Now(), []byte(`{"header":`+header+`}`), nil)
		require.NoError(t, d.Runs.Journal.Store.Commit(t.Context(), journal.Batch{Run: id, Entries: []*journal.Entry{start}}))
		return id
	}
	require.NoError(t, s.Data.Put(t.Context(), stack.Catalogs+"newer", []byte(`{"version": 99}`)))
	item := run.ID()
	must(dynamodb.NewFromConfig(s.AWS).PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &s.JournalTable, Item: map[string]types.AttributeValue{
		"pk": &types.AttributeValueMemberS{Value: item}, "sk": &types.AttributeValueMemberS{Value: string(entry.HeaderKey)},
		"format": &types.AttributeValueMemberN{Value: "99"},
	}}))
	for what, id := range map[string]string{"a run": store(`{"version":99}`), "a catalog": store(`{"version":1,"catalog":"newer"}`), "an item": item} {
		p := &scenario.Play{T: t, ID: id}
		_, err := d.Service.Run(p.Ops(), new(p.Ref()))
		require.ErrorIs(t, err, run.ErrState, what)
		assert.Regexp(t, "newer Writ.*99", err.Error(), what)
	}
}
