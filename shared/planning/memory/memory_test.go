package memory_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/base/auth"
	"writ/shared/connect/tools"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
	"writ/shared/planning/memory"
	"writ/shared/planning/planner/plannertest"
	"writ/shared/service/api"
)

func TestFactsAreKeptByPersonAndTeam(t *testing.T) {
	locked := toolstest.Lock(t, tools.Options{Builtins: map[string]tools.Builtin{memory.Name: memory.Builtin}}, catalog.Endpoint{Builtin: memory.Name})
	lock, err := locked.Pool.List(t.Context(), locked.Catalog, catalog.Local, "s")
	require.NoError(t, err)
	text, err := json.Marshal(lock)
	require.NoError(t, err)
	r := plannertest.Open(t, map[string]string{"registry/servers/notes.yaml": "builtin: memory", "registry/servers/notes.lock.json": string(text)},
		func(o *local.Options) { o.Tools = locked.Pool })
	as := func(name string, groups ...string) {
		r.Ctx = auth.With(t.Context(), auth.Principal{Identity: "token:" + name, Person: name, Claimed: groups})
	}
	call := func(tool string, args api.Object) string {
		run, err := r.Start(api.Start{Tool: "notes." + tool, Inputs: args})
		require.NoError(t, err)
		return run.Error + string(run.Outputs)
	}

	as("ana", "sre")
	call("remember", api.Object{"key": "my-host", "text": "web-1"})
	assert.Equal(t, `{"result":{"was":"web-1"}}`, call("remember", api.Object{"key": "my-host", "text": "web-2"}))
	call("remember", api.Object{"key": "canary", "text": "The canary host is web-9", "team": "sre"})
	assert.Regexp(t, "web-9.*web-2", call("recall", nil))

	as("an")
	assert.Equal(t, `{"result":{"facts":[]}}`, call("recall", nil))
	assert.Contains(t, call("recall", api.Object{"team": "sre"}), "an is not in the group sre")
	assert.Contains(t, call("forget", api.Object{"team": "sre", "key": "canary"}), "an is not in the group sre")

	as("bo", "sre")
	run, err := r.Ask("resize the canary host", `{"route": "playbook", "name": "resize-host", "inputs": {"host": "web-9"}}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"host": "web-9", "size": "large"}`, string(run.Inputs))
	assert.NotContains(t, r.Model.Requests()[0].Messages[0].Text, "web-2")
	call("forget", api.Object{"team": "sre", "key": "canary"})
	assert.Equal(t, `{"result":{"facts":[]}}`, call("recall", api.Object{"query": "canary"}))
}
