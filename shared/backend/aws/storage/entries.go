package storage

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"writ/shared/backend/aws/stack"
	"writ/shared/base/journal"
)

func objectOf(run, digest string) string { return stack.Values + run + "/" + digest }

// Get implements journal.Store, in one round trip for up to 50 keys.
func (s *Store) Get(ctx context.Context, run string, keys []string) ([]*journal.Entry, error) {
	found, err := s.fetch(ctx, slices.Compact(slices.Sorted(slices.Values(keys))), map[string]string{s.Journal: run, s.Data: valuesOf(run)})
	if err != nil {
		return nil, err
	}
	return s.join(ctx, run, found[s.Journal], found[s.Data])
}

// List implements journal.Store.
func (s *Store) List(ctx context.Context, run, prefix string) ([]*journal.Entry, error) {
	var entries, values []item
	var both errgroup.Group
	both.Go(func() (err error) {
		entries, err = s.query(ctx, s.Journal, run, journal.Query{Prefix: prefix})
		return err
	})
	both.Go(func() (err error) {
		values, err = s.query(ctx, s.Data, valuesOf(run), journal.Query{Prefix: prefix})
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, err
	}
	return s.join(ctx, run, entries, values)
}

// fetch reads the same sort keys from a partition of each table, and gives the items by table.
func (s *Store) fetch(ctx context.Context, keys []string, partitions map[string]string) (map[string][]item, error) {
	var mu sync.Mutex
	found := map[string][]item{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fanOut)
	for chunk := range slices.Chunk(keys, 100/len(partitions)) {
		wanted := map[string]types.KeysAndAttributes{}
		for table, pk := range partitions {
			request := types.KeysAndAttributes{ConsistentRead: aws.Bool(true)}
			for _, k := range chunk {
				request.Keys = append(request.Keys, key(pk, k))
			}
			wanted[table] = request
		}
		group.Go(func() error {
			return persist(ctx, func() error {
				out, err := s.DB.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{RequestItems: wanted})
				if err != nil {
					return backoff.Permanent(err)
				}
				mu.Lock()
				defer mu.Unlock()
				for table, items := range out.Responses {
					if err := checkFormat(items...); err != nil {
						return backoff.Permanent(err)
					}
					found[table] = append(found[table], items...)
				}
				if wanted = out.UnprocessedKeys; len(wanted) > 0 {
					return errUnprocessed
				}
				return nil
			})
		})
	}
	return found, group.Wait()
}

// join gives entries their values. A read can see an entry yet have looked for
// its value just before the commit, so a value counts as expired only when it is
// missing on a second look.
func (s *Store) join(ctx context.Context, run string, items, values []item) ([]*journal.Entry, error) {
	entries := make([]*journal.Entry, len(items))
	bare := map[string]*journal.Entry{}
	for i, it := range items {
		// A time that was edited fails the entry's MAC.
		at, _ := strconv.ParseInt(text(it, "at"), 10, 64)
		e := &journal.Entry{
			Run: run, Key: text(it, "sk"), At: time.UnixMicro(at).UTC(), Facts: []byte(text(it, "facts")), Digest: text(it, "digest"), MAC: blob(it, "mac"),
		}
		if entries[i] = e; e.Digest != "" {
			bare[e.Key] = e
		}
	}
	var downloads errgroup.Group
	downloads.SetLimit(fanOut)
	attach := func(values []item) {
		for _, it := range values {
			e := bare[text(it, "sk")]
			if e == nil {
				continue
			}
			delete(bare, e.Key)
			if e.Value = blob(it, "value"); e.Value == nil {
				downloads.Go(func() (err error) {
					e.Value, err = s.Large.Get(ctx, objectOf(run, e.Digest))
					return err
				})
			}
		}
	}
	attach(values)
	var missing []string
	for k := range bare {
		missing = append(missing, k)
	}
	late, err := s.fetch(ctx, missing, map[string]string{s.Data: valuesOf(run)})
	attach(late[s.Data])
	if err := errors.Join(err, downloads.Wait()); err != nil {
		return nil, err
	}
	return entries, nil
}

// Expire implements journal.Store.
func (s *Store) Expire(ctx context.Context, run string) error {
	values, err := s.query(ctx, s.Data, valuesOf(run), journal.Query{})
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(values, 25) {
		pending := map[string][]types.WriteRequest{}
		for _, it := range chunk {
			pending[s.Data] = append(pending[s.Data], types.WriteRequest{DeleteRequest: &types.DeleteRequest{Key: key(valuesOf(run), text(it, "sk"))}})
		}
		err := persist(ctx, func() error {
			out, err := s.DB.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{RequestItems: pending})
			if err != nil {
				return backoff.Permanent(err)
			}
			if pending = out.UnprocessedItems; len(pending) > 0 {
				return errUnprocessed
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.Large.clear(ctx, objectOf(run, ""))
}
