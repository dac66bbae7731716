package local_test

import (
	"database/sql"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/service/api"
)

func TestStatusSaysWhenAnotherProcessHoldsUpCommits(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	d := localtest.Open(t, map[string][]byte{"playbooks/p.yaml": []byte("steps: [{set: 1}]")}, local.Options{State: state})
	storage := func() api.Check {
		status, err := d.Service.Status(fixtureOwner, nil)
		require.NoError(t, err)
		return status.Checks[slices.IndexFunc(status.Checks, func(c api.Check) bool { return c.Name == "storage" })]
	}
	assert.True(t, storage().OK)

	other, err := sql.Open("sqlite", filepath.Join(state, "journal.db")+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	defer func() { require.NoError(t, other.Close()) }()
	stopped, err := other.Begin()
	require.NoError(t, err)
	held := storage()
	assert.False(t, held.OK)
	assert.Contains(t, held.Detail, "commits are held up")
	require.NoError(t, stopped.Rollback())
	assert.True(t, storage().OK)
}
