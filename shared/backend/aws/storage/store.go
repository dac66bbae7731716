// Package storage keeps a deployment's state on AWS: the journal in DynamoDB,
// large values, anchors and catalogs in S3, keys in KMS and Secrets Manager.
// Entries have a table to themselves, so that no role needs the right to update
// or delete in it; whatever changes or expires is in a second table.
package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"writ/shared/base/journal"
)

// Store is a journal.Store. Both tables have the string keys pk and sk.
type Store struct {
	DB *dynamodb.Client
	// Journal is the table of entries, and Data that of values and records.
	Journal, Data string
	// Large holds the values that are too large for Data.
	Large Bucket
}

var _ journal.Store = (*Store)(nil)

const (
	// largeValue is the size from which a value goes to S3. It also keeps the
	// largest batch inside a transaction's 4 MB.
	largeValue = 16 << 10
	// fanOut bounds the requests that one call has in flight.
	fanOut = 16
)

type item = map[string]types.AttributeValue

func str(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }
func bin(b []byte) types.AttributeValue { return &types.AttributeValueMemberB{Value: b} }
func key(pk, sk string) item            { return item{"pk": str(pk), "sk": str(sk)} }

func text(it item, name string) string {
	if v, ok := it[name].(*types.AttributeValueMemberS); ok {
		return v.Value
	}
	return ""
}

func blob(it item, name string) []byte {
	if v, ok := it[name].(*types.AttributeValueMemberB); ok {
		return v.Value
	}
	return nil
}

func valuesOf(run string) string    { return "values/" + run }
func recordsOf(table string) string { return "records/" + table }

var absent = aws.String("attribute_not_exists(pk)")

// Commit implements journal.Store. A large value is stored first, under its
// digest, so a batch that loses leaves only an object that expires with the run.
func (s *Store) Commit(ctx context.Context, b journal.Batch) error {
	var writes []types.TransactWriteItem
	var uploads errgroup.Group
	uploads.SetLimit(fanOut)
	named := map[string]bool{}
	for _, e := range b.Entries {
		named[e.Key] = true
		entry := newItem(b.Run, e.Key)
		entry["at"], entry["facts"] = str(strconv.FormatInt(e.At.UnixMicro(), 10)), str(string(e.Facts))
		entry["digest"], entry["mac"] = str(e.Digest), bin(e.MAC)
		writes = append(writes, types.TransactWriteItem{Put: &types.Put{TableName: &s.Journal, Item: entry, ConditionExpression: absent}})
		if e.Value == nil {
			continue
		}
		value := newItem(valuesOf(b.Run), e.Key)
		if len(e.Value) < largeValue {
			value["value"] = bin(e.Value)
		} else {
			uploads.Go(func() error { return s.Large.Put(ctx, objectOf(b.Run, e.Digest), e.Value) })
		}
		writes = append(writes, types.TransactWriteItem{Put: &types.Put{TableName: &s.Data, Item: value}})
	}
	for _, k := range b.Unless {
		if !named[k] {
			named[k] = true
			check := &types.ConditionCheck{TableName: &s.Journal, Key: key(b.Run, k), ConditionExpression: absent}
			writes = append(writes, types.TransactWriteItem{ConditionCheck: check})
		}
	}
	for _, c := range b.Changes {
		writes = append(writes, s.change(c))
	}
	if err := uploads.Wait(); err != nil || len(writes) == 0 {
		return err
	}
	return s.transact(ctx, writes)
}

func (s *Store) change(c journal.Change) types.TransactWriteItem {
	var condition *string
	var names map[string]string
	var values item
	if c.Checked && c.Was == nil {
		condition = absent
	} else if c.Checked {
		condition, names, values = aws.String("#value = :was"), map[string]string{"#value": "value"}, item{":was": bin(c.Was)}
	}
	if c.Value == nil {
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName: &s.Data, Key: key(recordsOf(c.Table), c.Key),
			ConditionExpression: condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
		}}
	}
	record := newItem(recordsOf(c.Table), c.Key)
	record["value"] = bin(c.Value)
	return types.TransactWriteItem{Put: &types.Put{
		TableName: &s.Data, Item: record, ConditionExpression: condition, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
	}}
}

// passing lists the reasons for a cancellation that say nothing of who came first.
var passing = []string{"None", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded", "RequestLimitExceeded"}

// transact is used even for one item: its request token makes the SDK's retry
// of a lost answer succeed, where a plain conditional put would lose to itself.
func (s *Store) transact(ctx context.Context, writes []types.TransactWriteItem) error {
	return persist(ctx, func() error {
		_, err := s.DB.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: writes})
		cancelled, ok := errors.AsType[*types.TransactionCanceledException](err)
		if !ok {
			return backoff.Permanent(err)
		}
		for _, reason := range cancelled.CancellationReasons {
			if code := aws.ToString(reason.Code); code == "ConditionalCheckFailed" {
				return backoff.Permanent(journal.ErrConflict)
			} else if !slices.Contains(passing, code) {
				return backoff.Permanent(fmt.Errorf("%w: %s", err, aws.ToString(reason.Message)))
			}
		}
		return err
	})
}

// persist retries what the SDK does not: a cancelled transaction, and the unprocessed part of a batch.
func persist(ctx context.Context, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 15 * time.Millisecond, RandomizationFactor: 1, Multiplier: 1.6, MaxInterval: time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try() },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(15*time.Second))
	return err
}

var errUnprocessed = errors.New("DynamoDB is throttling")

// Record implements journal.Store.
func (s *Store) Record(ctx context.Context, table, name string) ([]byte, error) {
	out, err := s.DB.GetItem(ctx, &dynamodb.GetItemInput{TableName: &s.Data, Key: key(recordsOf(table), name), ConsistentRead: aws.Bool(true)})
	if err != nil {
		return nil, err
	}
	if err := checkFormat(out.Item); err != nil {
		return nil, err
	}
	return blob(out.Item, "value"), nil
}

// Records implements journal.Store.
func (s *Store) Records(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	items, err := s.query(ctx, s.Data, recordsOf(q.Table), q)
	records := make([]journal.Record, len(items))
	for i, it := range items {
		records[i] = journal.Record{Table: q.Table, Key: text(it, "sk"), Value: blob(it, "value")}
	}
	return records, err
}

// lastRune sorts after whatever follows a prefix.
const lastRune = "\U0010FFFF"

func (s *Store) query(ctx context.Context, table, pk string, q journal.Query) (items []item, err error) {
	// A key has one condition at most, so the prefix and After become one range.
	low, high := max(q.Prefix, "\x01"), q.Prefix+lastRune
	if q.After != "" && q.Descending {
		high = min(high, q.After)
	} else if q.After != "" {
		low = max(low, q.After)
	}
	if low > high {
		return nil, nil
	}
	in := &dynamodb.QueryInput{
		TableName: &table, ConsistentRead: aws.Bool(true), ScanIndexForward: aws.Bool(!q.Descending),
		KeyConditionExpression:    aws.String("pk = :pk AND sk BETWEEN :low AND :high"),
		ExpressionAttributeValues: item{":pk": str(pk), ":low": str(low), ":high": str(high)},
	}
	if q.Limit > 0 {
		in.Limit = aws.Int32(int32(q.Limit + 1))
	}
	for pages := dynamodb.NewQueryPaginator(s.DB, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err == nil {
			err = checkFormat(page.Items...)
		}
		if err != nil {
			return nil, err
		}
		items = append(items, slices.DeleteFunc(page.Items, func(it item) bool { return text(it, "sk") == q.After })...)
		if q.Limit > 0 && len(items) >= q.Limit {
			return items[:q.Limit], nil
		}
	}
	return items, nil
}
