package local

import (
	"context"
	"errors"

	"writ/shared/base/journal"
)

// Foreign looks for commits by other processes, and counts the times that it has found some.
func (s *Store) Foreign() (uint64, error) {
	err := s.submit(&job{alone: (*writer).look})
	return s.foreign.Load(), err
}

// longestHeld keeps a loop that parks at every pass from reading its whole past each time.
const longestHeld = 500

// Hold reads a run into memory, unless it is there already or is long.
func (s *Store) Hold(ctx context.Context, run string) error {
	s.mu.RLock()
	_, ok := s.held[run]
	s.mu.RUnlock()
	if ok {
		return nil
	}
	return s.submit(&job{alone: func(w *writer) error {
		var count int
		_, err := w.scan("SELECT count(*) FROM (SELECT 1 FROM entries WHERE run = ? LIMIT +?)", []any{run, longestHeld + 1}, &count)
		// Looking comes before reading, so that a commit in between drops what was read.
		if err = errors.Join(err, w.look()); err != nil || count > longestHeld {
			return err
		}
		found, err := s.entries(ctx, run, "true")
		if err != nil {
			return err
		}
		held := make(map[string]*journal.Entry, len(found))
		for _, e := range found {
			held[e.Key] = e
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held[run] = held
		return nil
	}})
}

// Release lets go of the entries that are held of a run.
func (s *Store) Release(run string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, run)
}

// look drops what is held in memory if another process has committed.
func (w *writer) look() error {
	var version int64
	_, err := w.scan("PRAGMA data_version", nil, &version)
	if err == nil && version != w.version {
		w.version = version
		w.store.mu.Lock()
		clear(w.store.held)
		w.store.mu.Unlock()
		w.store.foreign.Add(1)
	}
	return err
}
