package planner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/lang/catalog"
)

func doubtful(t *testing.T, text string) *inquiry {
	c, found := catalog.Parse(map[string][]byte{
		"registry/servers/db.yaml": []byte("profiles: {prod: {url: 'https://a.example.com'}, staging: {url: 'https://b.example.com'}}"),
		"playbooks/suspend.yaml": []byte(`
description: Suspend a dormant account
inputs: {account: {type: string, default: ci-runner}, days: {type: integer, default: 90}, password: {type: string, sensitive: true, default: null}}
steps: [{set: 1}]`),
	})
	require.NoError(t, found.Err())
	env, err := c.Environment(catalog.Local)
	require.NoError(t, err)
	return &inquiry{Request: Request{Text: text}, catalog: c, env: env}
}

func TestAValueInTheWordsNeverGivesWayToADefault(t *testing.T) {
	for text, want := range map[string][]string{
		"suspend what is dormant": nil, "dormant for 120 days": nil,
		"dormant for 1,000 days": {"days"}, "dormant for 365d": {"days"}, "dormant for thirty days": {"days"}, "dormant for a year": {"days"},
		"suspend vendor-trial": {"account"},
	} {
		pb, given := doubtful(t, text).catalog.Partial("suspend"), map[string]string{"password": ""}
		assert.Equal(t, want, append(amounts(pb.Inputs, text, given), unclaimed(pb, text, "", given, nil)...), text)
	}
}

func TestAModelsReadingHasToBeInTheWords(t *testing.T) {
	assert.False(t, grounded("days", int64(1), "for 1,000 days"))
	assert.True(t, grounded("days", int64(1000), "for 1,000 days"))
	assert.False(t, grounded("days", int64(6), "for 6mo"))
	assert.True(t, grounded("days", int64(6), "for 6d"))
	assert.False(t, grounded("force", true, "do not force it"))
	assert.True(t, grounded("force", true, "force it"))

	p, err := doubtful(t, "suspend vendor-trial").fill("suspend", map[string]any{"account": "VENDOR-TRIAL"}, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"account"}, p.Unsure)
}

func TestAProfileThatMayBeRuledOutIsNotTaken(t *testing.T) {
	for _, text := range []string{"in staging, not prod", "do it, but leave staging alone"} {
		assert.ErrorContains(t, doubtful(t, text).readProfile(), "--profile", text)
	}
	q := doubtful(t, "in staging")
	require.NoError(t, q.readProfile())
	assert.Equal(t, "staging", q.Profile)
}

func TestASensitivePairReachesNoModel(t *testing.T) {
	q := doubtful(t, `suspend it days=3 password="hunter 2"`)
	q.conceal()
	assert.Equal(t, "suspend it days=3 password=(sensitive)", q.Text)
}
