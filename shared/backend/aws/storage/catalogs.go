package storage

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/cenkalti/backoff/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"writ/shared/backend/aws/stack"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
)

const (
	// freshFor is how stale the current catalog can be.
	freshFor = time.Second
	// maxHistory is how many publications can be put back by digest.
	maxHistory = 500
)

// Catalogs keeps each catalog under its digest, for good. One more object lists
// the publications, newest first, so a single conditional write both moves the
// pointer and records who moved it.
type Catalogs struct {
	bucket Bucket
	known  *lru.Cache[string, *catalog.Catalog]

	mu      sync.Mutex
	history []api.CatalogInfo
	etag    *string
	read    time.Time
}

// NewCatalogs reads nothing yet.
func NewCatalogs(bucket Bucket) *Catalogs {
	known, _ := lru.New[string, *catalog.Catalog](8)
	return &Catalogs{bucket: bucket, known: known}
}

func (c *Catalogs) publications(ctx context.Context, maxAge time.Duration) ([]api.CatalogInfo, *string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The monotonic clock need not run while a function is frozen.
	now := time.Now().Round(0)
	if age := now.Sub(c.read); age >= 0 && age < maxAge {
		return c.history, c.etag, nil
	}
	content, etag, err := c.bucket.read(ctx, stack.Current, c.etag)
	if Status(err) != http.StatusNotModified {
		var history []api.CatalogInfo
		if err == nil && content != nil {
			err = json.Unmarshal(content, &history)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("finding the current catalog: %w", err)
		}
		c.history, c.etag = history, etag
	}
	c.read = now
	return c.history, c.etag, nil
}

// Current implements run.Catalogs.
func (c *Catalogs) Current(ctx context.Context) (*catalog.Catalog, error) {
	history, _, err := c.publications(ctx, freshFor)
	if err != nil {
		return nil, err
	}
	if len(history) == 0 {
		return nil, run.Refuse(run.ErrState, "no catalog has been published here; `cdk deploy -c publish=true` publishes one")
	}
	return c.Get(ctx, history[0].Digest)
}

// Get implements run.Catalogs.
func (c *Catalogs) Get(ctx context.Context, digest string) (*catalog.Catalog, error) {
	if known, ok := c.known.Get(digest); ok {
		return known, nil
	}
	content, err := c.bucket.Get(ctx, stack.Catalogs+digest)
	if err != nil {
		return nil, fmt.Errorf("reading catalog %s: %w", digest, err)
	}
	decoded, err := run.DecodeCatalog(digest, content)
	if err == nil {
		c.known.Add(digest, decoded)
	}
	return decoded, err
}

// History implements service.Publisher.
func (c *Catalogs) History(ctx context.Context) ([]api.CatalogInfo, error) {
	history, _, err := c.publications(ctx, 0)
	if history = slices.Clone(history); len(history) > 0 {
		history[0].Current = true
	}
	return history, err
}

// Publish implements service.Publisher. When it returns, every function sees the new catalog.
func (c *Catalogs) Publish(ctx context.Context, next *catalog.Catalog, by string) error {
	content, err := next.Encode()
	if err != nil {
		return err
	}
	if err := c.swap(ctx, stack.Catalogs+next.Digest, nil, content); err != nil && !raced(err) {
		return fmt.Errorf("storing the catalog: %w", err)
	}
	// The race may have been with an upload that then failed.
	c.known.Remove(next.Digest)
	if _, err := c.Get(ctx, next.Digest); err != nil {
		return err
	}
	err = persist(ctx, func() error {
		history, etag, err := c.publications(ctx, 0)
		if err != nil {
			return backoff.Permanent(err)
		}
		latest := api.CatalogInfo{Digest: next.Digest, Commit: next.Commit, Publisher: by, At: time.Now().UTC()}
		content, err := json.Marshal(append([]api.CatalogInfo{latest}, history[:min(len(history), maxHistory-1)]...))
		if err == nil {
			err = c.swap(ctx, stack.Current, etag, content)
		}
		if raced(err) {
			return err
		}
		return backoff.Permanent(err)
	})
	if err != nil {
		return fmt.Errorf("making the catalog current: %w", err)
	}
	return run.RealClock{}.Sleep(ctx, freshFor)
}

// swap writes an object if it has the ETag or, given none, does not exist.
func (c *Catalogs) swap(ctx context.Context, name string, etag *string, content []byte) error {
	in := &s3.PutObjectInput{Bucket: &c.bucket.Name, Key: &name, Body: bytes.NewReader(content), IfMatch: etag}
	if etag == nil {
		in.IfNoneMatch = new("*")
	}
	_, err := c.bucket.S3.PutObject(ctx, in)
	return err
}

func raced(err error) bool {
	return Status(err) == http.StatusPreconditionFailed || Status(err) == http.StatusConflict
}
