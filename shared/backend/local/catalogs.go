package local

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/workspace"
)

// rereadAfter is how stale the newest catalog can be.
const rereadAfter = time.Second

// catalogs makes the workspace the newest catalog, for as long as it checks,
// and keeps each one that it has been, for the runs that began under it.
type catalogs struct {
	dir   string
	store *Store
	log   *slog.Logger
	known *lru.Cache[string, *catalog.Catalog]

	state   atomic.Pointer[reading]
	reading sync.Mutex
}

// reading is what came of the last look at the workspace.
type reading struct {
	at    time.Time
	files map[string][]byte
	good  *catalog.Catalog
	fault error
}

// Current rereads the workspace on demand, so an idle process does no work.
func (c *catalogs) Current(ctx context.Context) (*catalog.Catalog, error) {
	r := c.latest(ctx)
	if r.good == nil {
		return nil, run.Refuse(run.ErrInvalid, "%w", r.fault)
	}
	return r.good, nil
}

func (c *catalogs) latest(ctx context.Context) *reading {
	if r := c.state.Load(); r != nil && time.Since(r.at) < rereadAfter {
		return r
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	last := c.state.Load()
	if last != nil && time.Since(last.at) < rereadAfter {
		return last
	}
	next := &reading{}
	if last != nil {
		*next = *last
	}
	if files, err := workspace.Read(c.dir); err != nil || last == nil || !maps.EqualFunc(files, last.files, bytes.Equal) {
		next.files = files
		c.load(ctx, next)
		if last != nil && next.fault != nil && fmt.Sprint(next.fault) != fmt.Sprint(last.fault) {
			c.log.Warn("the workspace does not check, so the last good one stays in use", "error", next.fault)
		} else if last != nil && next.good != last.good {
			c.log.Info("the workspace has changed", "catalog", next.good.Digest)
		}
	}
	next.at = time.Now()
	c.state.Store(next)
	return next
}

const (
	catalogTable = "catalog"
	lastGood     = "last-good"
)

func (c *catalogs) load(ctx context.Context, r *reading) {
	loaded, found, err := workspace.Load(c.dir)
	if err == nil {
		err = found.Err()
	}
	stored, _, readErr := journal.Read[string](ctx, c.store, catalogTable, lastGood)
	if err == nil {
		if err = readErr; err == nil && stored != loaded.Digest {
			err = c.keep(ctx, loaded)
		}
		if err != nil {
			r.files = nil
		}
	}
	if r.fault = err; err == nil {
		r.good = loaded
		c.known.Add(loaded.Digest, loaded)
	} else if r.good == nil && stored != "" {
		r.good, _ = c.Get(ctx, stored)
	}
}

func (c *catalogs) keep(ctx context.Context, loaded *catalog.Catalog) error {
	content, err := loaded.Encode()
	if err != nil {
		return err
	}
	err = c.store.submit(&job{alone: func(w *writer) error {
		return w.exec("INSERT OR IGNORE INTO catalogs VALUES (?, ?)", loaded.Digest, content)
	}})
	if err != nil {
		return err
	}
	return journal.Apply(ctx, c.store, journal.Put(catalogTable, lastGood, loaded.Digest))
}

func (c *catalogs) Get(ctx context.Context, digest string) (*catalog.Catalog, error) {
	if known, ok := c.known.Get(digest); ok {
		return known, nil
	}
	var content []byte
	err := c.store.each(ctx, "SELECT content FROM catalogs WHERE digest = ?", []any{digest}, func(rows *sql.Rows) error { return rows.Scan(&content) })
	if err != nil {
		return nil, err
	}
	decoded, err := run.DecodeCatalog(digest, content)
	if err == nil {
		c.known.Add(digest, decoded)
	}
	return decoded, err
}
