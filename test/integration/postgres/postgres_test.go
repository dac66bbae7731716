//go:build integration && unix

// Package postgres runs the sql built-in against a real cluster, which each test starts for itself.
package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/connect/tools"
	"writ/shared/connect/tools/sql/sqltest"
	"writ/shared/connect/tools/toolstest"
)

func TestPostgres(t *testing.T) {
	dsn, stop := sqltest.Cluster(t)
	t.Setenv("WRIT_SECRET_DB", dsn)
	open := func(t *testing.T) *toolstest.Locked {
		return sqltest.Open(t, "", map[string]any{"postgres": map[string]any{"secret": "db"}, "max_rows": 5})
	}
	first := func(result any) any { return result.(map[string]any)["rows"].([]any)[0] }

	t.Run("contract", func(t *testing.T) { sqltest.Contract(t, open(t)) })

	t.Run("values", func(t *testing.T) {
		db := open(t)
		db.Call("execute", `{"sql": "CREATE TABLE v (price numeric, huge numeric, at timestamptz, day date, data bytea, doc jsonb, tags text[], ids bigint[], ok bool, id uuid)"}`)
		const row = `{"price": 19.99, "huge": "12345678901234567890.123456789", "at": "2026-01-02T03:04:05.678Z", "day": "2026-01-02",
			"data": {"base64": "AP8="}, "doc": [{"n": 9007199254740993}], "tags": ["a\"b,\\", null, "NULL"], "ids": [9007199254740993],
			"ok": true, "id": "00000000-0000-0000-0000-000000000001"}`
		assert.Equal(t, tools.Schema(row), first(db.Call("insert", `{"table": "public.v", "row": `+row+`}`)))
		assert.Equal(t, tools.Schema(row), first(db.Call("query", `{"sql": "SELECT * FROM v WHERE ids[1] = ANY($1)", "params": [[1, 9007199254740993]]}`)))
		db.Fail("query", `{"sql": "SELECT $1::int"}`, tools.Failed, "takes 1 params")
		db.Fail("query", `{"sql": "SELECT generate_series(1, 1000000000)"}`, tools.Failed, "more than 5 rows")
	})

	t.Run("reads change nothing", func(t *testing.T) {
		db := open(t)
		db.Call("execute", `{"sql": "CREATE SEQUENCE ids"}`)
		for _, text := range []string{"SELECT nextval('ids')", "SELECT 1 AS n INTO made", "COPY hosts TO STDOUT", "SELECT pg_cancel_backend(0)", "EXPLAIN ANALYZE DELETE FROM hosts"} {
			db.Fail("query", `{"sql": "`+text+`"}`, tools.Failed, "read")
		}
		db.Call("query", `{"sql": "SELECT pg_advisory_lock(1)"}`)
		db.Call("execute", `{"sql": "SET search_path = nowhere"}`)
		assert.Equal(t, tools.Schema(`{"locks": 0, "hosts": 1}`),
			first(db.Call("query", `{"sql": "SELECT (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') AS locks, count(*) AS hosts FROM hosts"}`)))
	})

	t.Run("an error says when part of the work may stay", func(t *testing.T) {
		db := open(t)
		db.Call("execute", `{"sql": "CREATE TABLE paid (n int)"}`)
		assert.False(t, db.Fail("execute", `{"sql": "INSERT INTO paid VALUES (1); SELECT 1/0"}`, tools.Failed, "division").Partial)
		assert.True(t, db.Fail("execute", `{"sql": "BEGIN; INSERT INTO paid VALUES (2); COMMIT; SELECT 1/0"}`, tools.Failed, "division").Partial)
		assert.Equal(t, tools.Schema(`{"sum": 2}`), first(db.Call("query", `{"sql": "SELECT sum(n) FROM paid"}`)))
	})

	t.Run("a timeout stops the statement", func(t *testing.T) {
		db := open(t)
		db.Call("execute", `{"sql": "CREATE INDEX CONCURRENTLY ON hosts (account)"}`)
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		_, err := db.Pool.Call(ctx, db.Request("execute", `{"sql": "SELECT pg_sleep(600)"}`))
		require.ErrorContains(t, err, "canceling statement")
	})

	t.Run("a lost connection", func(t *testing.T) {
		db := open(t)
		db.Fail("execute", `{"sql": "SELECT pg_terminate_backend(pg_backend_pid())"}`, tools.Lost, "was lost")
		db.Call("execute", `{"sql": "CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END'; CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON other INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION die()"}`)
		db.Fail("insert", `{"table": "other", "row": {"n": 1}}`, tools.Lost, "was lost")
		db.Call("query", `{"sql": "SELECT 1"}`)
		stop()
		db.Fail("delete", `{"table": "hosts", "where": {"id": 1}}`, tools.NotSent, "refused")
	})
}
