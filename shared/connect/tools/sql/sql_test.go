package sql_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/connect/tools"
	"writ/shared/connect/tools/sql/sqltest"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
)

func fresh(t *testing.T, dir string) *toolstest.Locked {
	return sqltest.Open(t, dir, map[string]any{"sqlite": "data/a ?b.db", "create": true, "max_rows": 5})
}

func TestContract(t *testing.T) { sqltest.Contract(t, fresh(t, t.TempDir())) }

func TestMissingFileCanBeLockedButNotCalled(t *testing.T) {
	dir := t.TempDir()
	db := sqltest.Open(t, dir, map[string]any{"sqlite": "typo.db"})
	locked := db.Catalog.Servers["s"].Tools
	assert.Equal(t, []string{"sql"}, locked["execute"].Code)
	assert.Equal(t, catalog.Write, locked["update"].Effect)
	assert.False(t, locked["query"].OpenWorld)
	toolstest.Failed(t, db.Pool.Ready(t.Context(), db.Request("query", `{"sql": "SELECT 1"}`)), tools.NotSent, "create: true")
	assert.NoFileExists(t, filepath.Join(dir, "typo.db"))
}

func TestReadsLeaveNoFileAndChangeNoSetting(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	db := fresh(t, dir)
	db.Call("execute", `{"sql": "CREATE TABLE t (n int)"}`)
	copied := filepath.ToSlash(filepath.Join(elsewhere, "copy.db"))
	for _, text := range []string{
		"VACUUM INTO '" + copied + "'", "ATTACH '" + copied + "' AS c", "-- \\rSELECT\\nVACUUM INTO '" + copied + "'",
		"PRAGMA user_version = 3", "PRAGMA query_only = 0", "PRAGMA journal_mode(wal)", "PRAGMA optimize",
	} {
		db.Fail("query", `{"sql": "`+text+`"}`, tools.Failed, "")
	}
	left, err := os.ReadDir(elsewhere)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Equal(t, tools.Schema(`{"count": 1, "rows": [{"name": "n"}]}`),
		db.Call("query", `{"sql": "SELECT name FROM pragma_table_info($1)", "params": ["t"]}`))
	assert.Equal(t, tools.Schema(`{"count": 1, "rows": [{"user_version": 0}]}`), db.Call("query", `{"sql": "PRAGMA user_version"}`))
}

func TestRowsComeBackAsStored(t *testing.T) {
	db := fresh(t, t.TempDir())
	db.Call("execute", `{"sql": "CREATE TABLE t (at datetime, data blob, ratio real)"}`)
	const a, b = `{"at": "2026-01-02 03:04:05", "data": {"base64": "AP8="}, "ratio": 0.5}`, `{"at": "2026-02-02T03:04:05Z", "data": null, "ratio": null}`
	assert.Equal(t, tools.Schema(`{"count": 2, "rows": [`+a+`,`+b+`]}`), db.Call("insert", `{"table": "main.t", "rows": [`+a+`,`+b+`]}`))
	assert.Equal(t, tools.Schema(`{"count": 2, "rows": [`+b+`,`+a+`]}`), db.Call("query", `{"sql": "SELECT * FROM t ORDER BY at DESC; -- newest first"}`))
}

func TestAnEndlessQueryStopsAtTheDeadline(t *testing.T) {
	db := fresh(t, t.TempDir())
	db.Call("query", `{"sql": "SELECT 1"}`)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := db.Pool.Call(ctx, db.Request("query", `{"sql": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) SELECT max(i) FROM n"}`))
	require.ErrorContains(t, err, "deadline")
}
