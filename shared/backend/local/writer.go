package local

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"writ/shared/base/journal"
)

// job is a batch, or something that needs the writer's connection to itself.
type job struct {
	batch journal.Batch
	alone func(*writer) error
	done  chan error
	err   error
}

// writer owns the one connection that writes.
type writer struct {
	store      *Store
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	version    int64
	// added has the keys that the open transaction adds, and rows its entries.
	added map[[2]string]bool
	rows  []*journal.Entry
}

func openWriter(s *Store) (*writer, error) {
	conn, err := s.db.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	w := &writer{store: s, conn: conn, statements: map[string]*sql.Stmt{}, added: map[[2]string]bool{}}
	var version int
	if _, err = w.scan("PRAGMA user_version", nil, &version); err == nil && version > schemaVersion {
		err = fmt.Errorf("it was written by a newer Writ (format %d, where this one reads %d); upgrade this one", version, schemaVersion)
	}
	if err == nil && version == 0 {
		_, err = conn.ExecContext(context.Background(), "BEGIN IMMEDIATE;"+schema+"COMMIT")
	}
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *writer) close() (err error) {
	for _, statement := range w.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, w.conn.Close())
}

func (w *writer) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = w.statements[query]; statement == nil {
		if statement, err = w.conn.PrepareContext(context.Background(), query); err == nil {
			w.statements[query] = statement
		}
	}
	return statement, err
}

func (w *writer) exec(query string, args ...any) error {
	statement, err := w.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

func (w *writer) scan(query string, args []any, into any) (found bool, err error) {
	statement, err := w.prepare(query)
	if err == nil {
		err = statement.QueryRow(args...).Scan(into)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

func (w *writer) run() {
	defer close(w.store.stopped)
	for first := range w.store.queue {
		w.store.writing.Lock()
		jobs := []*job{first}
		for range len(w.store.queue) {
			jobs = append(jobs, <-w.store.queue)
		}
		w.do(jobs)
		w.store.writing.Unlock()
	}
}

func (w *writer) do(jobs []*job) {
	jobs = slices.DeleteFunc(jobs, func(j *job) bool {
		if j.alone != nil {
			j.done <- j.alone(w)
		}
		return j.alone != nil
	})
	if len(jobs) == 0 {
		return
	}
	err := w.commit(jobs)
	if err != nil {
		err = fmt.Errorf("%s: %w", w.store.path, err)
	}
	w.store.failure.Store(&err)
	for _, j := range jobs {
		if err != nil {
			j.err = err
		}
		j.done <- j.err
	}
}

// commit checks each batch before it writes any of it, so one that conflicts
// leaves nothing behind in the transaction that it shares.
func (w *writer) commit(jobs []*job) (err error) {
	if err := w.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	clear(w.added)
	w.rows = w.rows[:0]
	err = w.look()
	for _, j := range jobs {
		var ok bool
		if err == nil {
			ok, err = w.admits(j.batch)
		}
		if j.err = journal.ErrConflict; ok {
			j.err, err = nil, w.write(j.batch)
		}
	}
	if err == nil {
		err = w.insert()
	}
	if err == nil {
		err = w.exec("COMMIT")
	}
	clear(w.rows)
	if err != nil {
		// SQLite may have rolled back by itself.
		_ = w.exec("ROLLBACK")
		return err
	}

	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	for _, j := range jobs {
		if j.err == nil && j.batch.First {
			w.store.held[j.batch.Run] = make(map[string]*journal.Entry, 32)
		}
		if held := w.store.held[j.batch.Run]; held != nil && j.err == nil {
			for _, e := range j.batch.Entries {
				held[e.Key] = e
			}
		}
	}
	return nil
}

func (w *writer) admits(b journal.Batch) (bool, error) {
	for _, e := range b.Entries {
		if found, err := w.exists(b.Run, e.Key); found || err != nil {
			return false, err
		}
	}
	for _, key := range b.Unless {
		if found, err := w.exists(b.Run, key); found || err != nil {
			return false, err
		}
	}
	for _, c := range b.Changes {
		if c.Checked {
			var value []byte
			if _, err := w.scan("SELECT value FROM records WHERE tab = +? AND key = ?", []any{c.Table, c.Key}, &value); err != nil || !bytes.Equal(value, c.Was) {
				return false, err
			}
		}
	}
	return true, nil
}

func (w *writer) exists(run, key string) (bool, error) {
	w.store.mu.RLock()
	held, ok := w.store.held[run]
	found := held[key] != nil || w.added[[2]string{run, key}]
	w.store.mu.RUnlock()
	if ok || found {
		return found, nil
	}
	return w.scan("SELECT 1 FROM entries WHERE run = ? AND key = ?", []any{run, key}, new(int))
}

func (w *writer) write(b journal.Batch) (err error) {
	for _, e := range b.Entries {
		w.added[[2]string{b.Run, e.Key}], w.rows = true, append(w.rows, e)
	}
	for i := 0; i < len(b.Changes) && err == nil; i++ {
		if c := b.Changes[i]; c.Value == nil {
			err = w.exec("DELETE FROM records WHERE tab = +? AND key = ?", c.Table, c.Key)
		} else {
			err = w.exec("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", c.Table, c.Key, string(c.Value))
		}
	}
	return err
}

// inserts has the statements that add one entry, two, and so on.
var inserts = func() (queries [4]string) {
	for i := range queries {
		queries[i] = "INSERT OR FAIL INTO entries VALUES (?,?,?,?,?,?,?)" + strings.Repeat(",(?,?,?,?,?,?,?)", i)
	}
	return queries
}()

func (w *writer) insert() error {
	args := make([]any, 0, 7*len(inserts))
	for rows := range slices.Chunk(w.rows, len(inserts)) {
		args = args[:0]
		for _, e := range rows {
			var value any
			if e.Value != nil {
				value = e.Value
			}
			args = append(args, e.Run, e.Key, e.At.UnixMicro(), string(e.Facts), e.Digest, e.MAC, value)
		}
		if err := w.exec(inserts[len(rows)-1], args...); err != nil {
			return err
		}
	}
	return nil
}
