package local

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"

	"writ/shared/base/journal"
)

// schemaVersion is the database's user_version.
const schemaVersion = 1

// In queries, +? keeps SQLite from planning afresh for each value, as it would
// for a limit, or for a table name that the partial index might cover.
const schema = `
CREATE TABLE IF NOT EXISTS entries (
	run TEXT NOT NULL, key TEXT NOT NULL, at INTEGER NOT NULL,
	facts TEXT NOT NULL, digest TEXT NOT NULL, mac BLOB NOT NULL, value BLOB,
	UNIQUE (run, key)
);
CREATE TABLE IF NOT EXISTS records (
	tab TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
	PRIMARY KEY (tab, key)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS due ON records (json_extract(value, '$.due')) WHERE tab = 'open';
CREATE TABLE IF NOT EXISTS catalogs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
PRAGMA user_version = 1;`

// Store is a journal in SQLite. Several processes may share the file. In each,
// one connection writes, and commits together whatever has queued up meanwhile.
type Store struct {
	db         *sql.DB
	statements sync.Map
	writer     *writer
	// writing is held by whoever uses the writer.
	writing    sync.Mutex
	submitting atomic.Int32
	queue      chan *job
	stopped    chan struct{}
	closing    sync.RWMutex
	closed     bool
	path       string
	// failure is the error of the last commit.
	failure atomic.Pointer[error]

	// held has every entry of the runs that this process created, or took up while they
	// were short, and still drives. It answers their reads, until another process commits anything.
	mu      sync.RWMutex
	held    map[string]map[string]*journal.Entry
	foreign atomic.Uint64
}

var _ journal.Store = (*Store)(nil)

// OpenStore opens or creates a database.
func OpenStore(path string) (*Store, error) {
	// A commit need not wait for the file's timestamps. Systems without fdatasync go on with fsync.
	_, _ = sqlite.Fdatasync(true)
	address := url.URL{Scheme: "file", OmitHost: true, Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{"_pragma": {
		"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)", "secure_delete(ON)", "wal_autocheckpoint(4000)",
		"fullfsync(ON)", // on macOS, a plain sync stops at the drive's cache
	}}.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(5)
	db.SetMaxIdleConns(5)
	s := &Store{db: db, path: path, queue: make(chan *job, 1024), stopped: make(chan struct{}), held: map[string]map[string]*journal.Entry{}}
	if s.writer, err = openWriter(s); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	go s.writer.run()
	return s, nil
}

// Close waits for the commits that are under way.
func (s *Store) Close() error {
	s.closing.Lock()
	s.closed = true
	close(s.queue)
	s.closing.Unlock()
	<-s.stopped
	return errors.Join(s.writer.close(), s.db.Close())
}

// Commit implements journal.Store.
func (s *Store) Commit(_ context.Context, b journal.Batch) error { return s.submit(&job{batch: b}) }

func (s *Store) submit(j *job) error {
	j.done = make(chan error, 1)
	s.closing.RLock()
	if s.closed {
		s.closing.RUnlock()
		return errors.New("the journal is closed")
	}
	// With nobody else to share a commit, handing it to another goroutine would only add a wake-up.
	if s.submitting.Add(1) == 1 && s.writing.TryLock() {
		s.writer.do([]*job{j})
		s.writing.Unlock()
	} else {
		s.queue <- j
	}
	defer s.submitting.Add(-1)
	s.closing.RUnlock()
	return <-j.done
}

// Get implements journal.Store.
func (s *Store) Get(ctx context.Context, run string, keys []string) (found []*journal.Entry, err error) {
	s.mu.RLock()
	held, ok := s.held[run]
	for _, key := range keys {
		if e := held[key]; e != nil {
			found = append(found, e)
		}
	}
	s.mu.RUnlock()
	if ok {
		return found, nil
	}
	list, err := json.Marshal(keys)
	if err != nil {
		return nil, err
	}
	return s.entries(ctx, run, "key IN (SELECT value FROM json_each(?))", string(list))
}

// above is greater than any character that follows a prefix in a key.
const above = "\U0010FFFF"

// List implements journal.Store.
func (s *Store) List(ctx context.Context, run, prefix string) (found []*journal.Entry, err error) {
	s.mu.RLock()
	held, ok := s.held[run]
	if prefix != "" && len(held) > longestHeld {
		// The database's index finds a few entries of a long run sooner.
		held, ok = nil, false
	}
	for key, e := range held {
		if strings.HasPrefix(key, prefix) {
			found = append(found, e)
		}
	}
	s.mu.RUnlock()
	if ok {
		return found, nil
	}
	return s.entries(ctx, run, "key >= ? AND key < ?", prefix, prefix+above)
}

func (s *Store) entries(ctx context.Context, run, where string, args ...any) (found []*journal.Entry, err error) {
	query := "SELECT key, at, facts, digest, mac, value FROM entries WHERE run = ? AND " + where
	err = s.each(ctx, query, append([]any{run}, args...), func(rows *sql.Rows) error {
		e := &journal.Entry{Run: run}
		var micros int64
		err := rows.Scan(&e.Key, &micros, (*[]byte)(&e.Facts), &e.Digest, &e.MAC, &e.Value)
		e.At, found = time.UnixMicro(micros).UTC(), append(found, e)
		return err
	})
	return found, err
}

func (s *Store) each(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	// Queries are short, and watching a context would cost each a goroutine.
	ctx = context.WithoutCancel(ctx)
	prepared, ok := s.statements.Load(query)
	if !ok {
		statement, err := s.db.PrepareContext(ctx, query)
		if err != nil {
			return err
		}
		prepared, _ = s.statements.LoadOrStore(query, statement)
	}
	rows, err := prepared.(*sql.Stmt).QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// Expire implements journal.Store.
func (s *Store) Expire(_ context.Context, run string) error {
	s.Release(run)
	return s.submit(&job{alone: func(w *writer) error {
		return w.exec("UPDATE entries SET value = NULL WHERE run = ? AND value IS NOT NULL", run)
	}})
}

// Scrub empties the write-ahead log, which may hold copies of values that have expired.
func (s *Store) Scrub() error {
	return s.submit(&job{alone: func(w *writer) error { return w.exec("PRAGMA wal_checkpoint(TRUNCATE)") }})
}

// WhileIdle calls do at a moment when this process has no transaction open, and opens none until it returns.
func (s *Store) WhileIdle(do func()) {
	s.writing.Lock()
	defer s.writing.Unlock()
	do()
}

// Writable waits for the right to write, which only one process has at a time, and gives it up again.
func (s *Store) Writable() error {
	return s.submit(&job{alone: func(w *writer) error {
		if err := w.exec("BEGIN IMMEDIATE"); err != nil {
			return err
		}
		return w.exec("ROLLBACK")
	}})
}

// Record implements journal.Store.
func (s *Store) Record(ctx context.Context, table, key string) (value []byte, err error) {
	err = s.each(ctx, "SELECT value FROM records WHERE tab = +? AND key = ?", []any{table, key}, func(rows *sql.Rows) error { return rows.Scan(&value) })
	return value, err
}

// Records implements journal.Store.
func (s *Store) Records(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	low, high, order, limit := q.Prefix, q.Prefix+above, "", q.Limit
	switch {
	case q.Descending:
		if order = " DESC"; q.After != "" {
			high = min(high, q.After)
		}
	case q.After != "":
		low = max(low, q.After+"\x00")
	}
	if limit == 0 {
		limit = -1
	}
	return s.records(ctx, q.Table, "SELECT key, value FROM records WHERE tab = +? AND key >= ? AND key < ? ORDER BY key"+order+" LIMIT +?", q.Table, low, high, limit)
}

// Due implements driver.Store.
func (s *Store) Due(ctx context.Context, t time.Time) ([]journal.Record, error) {
	return s.records(ctx, "open", "SELECT key, value FROM records INDEXED BY due WHERE tab = 'open' AND json_extract(value, '$.due') <= ?", t.UnixMilli())
}

func (s *Store) records(ctx context.Context, table, query string, args ...any) (found []journal.Record, err error) {
	err = s.each(ctx, query, args, func(rows *sql.Rows) error {
		r := journal.Record{Table: table}
		err := rows.Scan(&r.Key, &r.Value)
		found = append(found, r)
		return err
	})
	return found, err
}
