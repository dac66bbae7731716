package sql

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"
)

// patience only stops a query that has no end.
const patience = 200 * time.Millisecond

// Whatever query is given, the file stays as it was and gets no neighbour.
func FuzzReadsChangeNothing(f *testing.F) {
	for _, text := range []string{
		"SELECT * FROM t; -- all", "SELECT at FROM t) DELETE FROM t; --", "WITH n AS (SELECT 1) DELETE FROM t RETURNING *", "SELECT ';'; DROP TABLE t",
		"--\rSELECT\nVACUUM INTO 'copy'", "--\rSELECT\nATTACH 'other' AS o", "PRAGMA journal_mode(wal)", "/* */ (PRAGMA user_version = 1", "EXPLAIN ANALYZE",
	} {
		f.Add(text)
	}
	dir := f.TempDir()
	file := &sqliteFile{path: filepath.Join(dir, "a.db"), create: true, writing: make(chan struct{}, 1)}
	require.NoError(f, file.write(f.Context(), []statement{{sql: "CREATE TABLE t (at datetime); INSERT INTO t VALUES ('2027-01-01')"}}, &outcome{}))
	before, err := os.ReadFile(file.path)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		// A guard that failed could then write only here.
		if t.Chdir(dir); strings.Contains(strings.NewReplacer("/*", "", "*/", "").Replace(text), "/") || checkRead(text) != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		_ = file.read(ctx, statement{sql: text}, &outcome{maxRows: 10})
		after, err := os.ReadFile(file.path)
		require.NoError(t, err)
		require.Equal(t, before, after)
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, files, 1)
	})
}

// Where single sees one statement, SQLite runs no second.
func FuzzSingle(f *testing.F) {
	for _, around := range [][2]string{
		{"SELECT 1", ""}, {"SELECT '", "'"}, {"SELECT 'it''s'", "--'"}, {"SELECT 1 AS [", "]"}, {"SELECT 1 /*/", "*/"}, {"SELECT 1 --\r", ""}, {"SELECT $1(')", "--'"},
	} {
		f.Add(around[0], around[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + ";CREATE TABLE second (n);" + after
		if _, alone := single(text); !alone || strings.Contains(strings.ToLower(before+after), "second") {
			return
		}
		db, err := sql.Open("sqlite", ":memory:")
		require.NoError(t, err)
		defer func() { require.NoError(t, db.Close()) }()
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		reached := false
		require.NoError(t, forbid(conn, func(action sqlite.AuthorizerActionCode, name, argument string) bool {
			reached = reached || name == "second"
			return beyondReading(action, name, argument)
		}))
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		_, _ = conn.ExecContext(ctx, text, 1)
		require.False(t, reached)
	})
}
