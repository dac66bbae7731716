// Package sqltest holds what the sql server must do alike on every database.
package sqltest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"writ/shared/connect/tools"
	"writ/shared/connect/tools/sql"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
)

// Open locks a sql server with the given config.
func Open(t *testing.T, dir string, config map[string]any) *toolstest.Locked {
	return toolstest.Lock(t, tools.Options{Dir: dir, Builtins: map[string]tools.Builtin{"sql": sql.Builtin}},
		catalog.Endpoint{Builtin: "sql", Config: config})
}

// Contract runs on an empty database whose max_rows is 5. It leaves the table hosts, with one row.
func Contract(t *testing.T, db *toolstest.Locked) {
	gives := func(tool, args, want string) {
		t.Helper()
		assert.Equal(t, tools.Schema(want), db.Call(tool, args), args)
	}
	gives("execute", `{"sql": "CREATE TABLE hosts (id bigint PRIMARY KEY, account text, \"odd \"\"name\" text DEFAULT 'x'); CREATE TABLE other (n int)"}`, `{"count": 0}`)

	gives("insert", `{"table": "hosts", "row": {"id": 9007199254740993, "account": "012345678901"}}`,
		`{"count": 1, "rows": [{"id": 9007199254740993, "account": "012345678901", "odd \"name": "x"}]}`)
	gives("insert", `{"table": "hosts", "rows": [{"id": 1, "odd \"name": "'; DROP TABLE hosts; --"}, {"id": 2, "account": ""}]}`,
		`{"count": 2, "rows": [{"id": 1, "account": null, "odd \"name": "'; DROP TABLE hosts; --"}, {"id": 2, "account": "", "odd \"name": "x"}]}`)
	gives("insert", `{"table": "hosts", "rows": []}`, `{"count": 0, "rows": []}`)
	db.Fail("insert", `{"table": "hosts", "rows": [{"id": 3}, {"id": 1}]}`, tools.Failed, "constraint")
	db.Fail("insert", `{"table": "hosts"}`, tools.Failed, "either row or rows")
	db.Fail("insert", `{"table": "hosts; DROP TABLE hosts", "row": {"id": 4}}`, tools.Failed, "hosts; DROP")

	gives("query", `{"sql": "SELECT id FROM hosts WHERE id > $2 AND account = $1; -- done", "params": ["012345678901", 5]}`,
		`{"count": 1, "rows": [{"id": 9007199254740993}]}`)
	gives("query", `{"sql": "/* none */ SELECT ';' AS s FROM hosts WHERE id = 3"}`, `{"count": 0, "rows": []}`)
	db.Fail("query", `{"sql": "SELECT a.id FROM hosts a, hosts b"}`, tools.Failed, "more than 5 rows")
	db.Fail("query", `{"sql": "SELECT id, id FROM hosts"}`, tools.Failed, "two columns")
	for _, write := range []string{
		"DELETE FROM hosts", "SELECT 1; DELETE FROM hosts", "SELECT 1; COMMIT; DELETE FROM hosts", "/* /* */ SELECT */ DELETE FROM hosts",
		"WITH gone AS (DELETE FROM hosts RETURNING id) SELECT * FROM gone", "WITH n AS (SELECT 1) DELETE FROM hosts",
	} {
		db.Fail("query", `{"sql": "`+write+`"}`, tools.Failed, "")
	}

	db.Fail("update", `{"table": "hosts", "set": {"account": "a"}, "where": {}}`, tools.NotSent, "where")
	db.Fail("update", `{"table": "hosts", "set": {"account": "a"}, "where": {"typo": "typo"}}`, tools.Failed, "typo")
	db.Fail("delete", `{"table": "hosts", "where": {"id": [1, 2]}, "expect_count": 1}`, tools.Failed, "the count was 2; rolled back")
	db.Fail("execute", `{"sql": "DELETE FROM hosts", "expect_count": 1}`, tools.Failed, "the count was 3; rolled back")
	db.Fail("execute", `{"sql": "DELETE FROM hosts; DELETE FROM missing"}`, tools.Failed, "missing")
	db.Fail("execute", `{"sql": "BEGIN; DELETE FROM hosts"}`, tools.Failed, "transaction")
	gives("update", `{"table": "hosts", "set": {"odd \"name": "y"}, "where": {"account": null}}`, `{"count": 1}`)
	gives("delete", `{"table": "hosts", "where": {"id": []}}`, `{"count": 0}`)
	gives("delete", `{"table": "hosts", "where": {"account": ["", null], "id": [1, 2, 7]}, "expect_count": 2}`, `{"count": 2}`)
	gives("execute", `{"sql": "UPDATE hosts SET account = $1", "params": ["b"]}`, `{"count": 1}`)
	gives("execute", `{"sql": "VACUUM"}`, `{"count": 0}`)
}
