//go:build integration

package aws

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/aws/storage"
)

// A dump is a file for each table and bucket, with a line of JSON for each item or object.
// It is read and written without the store, whose layout it is there to hold.

// attribute is a value as DynamoDB exports it.
type attribute struct {
	S, N *string `json:",omitempty"`
	B    []byte  `json:",omitempty"`
}

type object struct {
	Key     string
	Content []byte `json:",omitempty"`
}

func (s *suite) tables() map[string]string {
	return map[string]string{"journal.jsonl": s.JournalTable, "data.jsonl": s.DataTable}
}

func (s *suite) buckets() map[string]storage.Bucket {
	return map[string]storage.Bucket{"objects.jsonl": s.Data, "anchors.jsonl": storage.NewBucket(s.AWS, s.AnchorBucket)}
}

func writeLines[T any](t *testing.T, path string, values []T) {
	var lines [][]byte
	for _, value := range values {
		lines = append(lines, append(must(json.Marshal(value)), '\n'))
	}
	slices.SortFunc(lines, bytes.Compare)
	require.NoError(t, os.WriteFile(path, slices.Concat(lines...), 0o644))
}

func readLines[T any](t *testing.T, path string) (values []T) {
	for line := range bytes.Lines(must(os.ReadFile(path))) {
		var value T
		require.NoError(t, json.Unmarshal(line, &value))
		values = append(values, value)
	}
	return values
}

func (s *suite) dump(t *testing.T, dir string) {
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for file, table := range s.tables() {
		var items []map[string]attribute
		for pages := dynamodb.NewScanPaginator(dynamodb.NewFromConfig(s.AWS), &dynamodb.ScanInput{TableName: &table}); pages.HasMorePages(); {
			for _, stored := range must(pages.NextPage(t.Context())).Items {
				item := map[string]attribute{}
				for name, value := range stored {
					switch value := value.(type) {
					case *types.AttributeValueMemberS:
						item[name] = attribute{S: &value.Value}
					case *types.AttributeValueMemberN:
						item[name] = attribute{N: &value.Value}
					default:
						item[name] = attribute{B: value.(*types.AttributeValueMemberB).Value}
					}
				}
				items = append(items, item)
			}
		}
		writeLines(t, filepath.Join(dir, file), items)
	}
	for file, bucket := range s.buckets() {
		var objects []object
		for _, listed := range must(bucket.S3.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket.Name})).Contents {
			objects = append(objects, object{*listed.Key, must(bucket.Get(t.Context(), *listed.Key))})
		}
		writeLines(t, filepath.Join(dir, file), objects)
	}
}

func (s *suite) restore(t *testing.T, dir string) {
	for file, bucket := range s.buckets() {
		for _, o := range readLines[object](t, filepath.Join(dir, file)) {
			require.NoError(t, bucket.Put(t.Context(), o.Key, o.Content))
		}
	}
	db := dynamodb.NewFromConfig(s.AWS)
	// The journal comes first, so that no record points at a run that is not there yet.
	for _, file := range []string{"journal.jsonl", "data.jsonl"} {
		for _, item := range readLines[map[string]attribute](t, filepath.Join(dir, file)) {
			stored := map[string]types.AttributeValue{}
			for name, value := range item {
				switch {
				case value.S != nil:
					stored[name] = &types.AttributeValueMemberS{Value: *value.S}
				case value.N != nil:
					stored[name] = &types.AttributeValueMemberN{Value: *value.N}
				default:
					stored[name] = &types.AttributeValueMemberB{Value: value.B}
				}
			}
			must(db.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: new(s.tables()[file]), Item: stored}))
		}
	}
}
