//go:build integration

package aws

import (
	"crypto/rand"
	"maps"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/aws/stack"
	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
	"writ/shared/engine/run"
)

func (s *suite) journalContract(t *testing.T) {
	journaltest.Run(t, journaltest.Subject{Journal: s.Runs.Journal, Remove: func(t *testing.T, run, key string) {
		_, err := dynamodb.NewFromConfig(s.AWS).DeleteItem(t.Context(), &dynamodb.DeleteItemInput{TableName: &s.JournalTable, Key: map[string]types.AttributeValue{
			"pk": &types.AttributeValueMemberS{Value: run}, "sk": &types.AttributeValueMemberS{Value: key},
		}})
		require.NoError(t, err)
	}})
}

func (s *suite) hiddenAnchors(t *testing.T) {
	ctx, anchors, anchor := t.Context(), s.Runs.Journal.Anchors, journal.Anchor{Run: rand.Text(), Key: "#seal/000000", Hash: "ab12"}
	require.NoError(t, anchors.Add(ctx, anchor))
	object := must(s.Data.S3.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &s.AnchorBucket, Prefix: &anchor.Run})).Versions[0]
	require.NoError(t, anchors.Add(ctx, anchor))
	must(s.Data.S3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.AnchorBucket, Key: object.Key}))
	assert.Equal(t, []journal.Anchor{anchor}, must(anchors.List(ctx, anchor.Run)))
}

func (s *suite) largeResults(t *testing.T) {
	s.publish(t, "large", `
steps:
  - {id: shared, call: fleet.get, with: {v: large, size: 5000000}}
  - {id: own, call: vault.get, with: {v: large, size: 7000000}}
  - {id: passed, call: vault.get, with: {v: passed, size: 1, data: "${{ steps.shared.padding.substring(0, 3000000) }}"}}
outputs: {sizes: "${{ [size(steps.shared.padding), size(steps.own.padding)] }}"}`)
	r := s.play(t, s.Service, "large").Ended(run.Succeeded)
	assert.JSONEq(t, `{"sizes": [5000000, 7000000]}`, string(r.Outputs))
	calls := s.vault.Calls()
	assert.Equal(t, 3_000_000, len(calls[len(calls)-1].Args["data"].(string)))
}

func (s *suite) expiry(t *testing.T) {
	files := maps.Clone(s.deployed)
	files["registry/environments/test.yaml"] = []byte("retention: 1s")
	files["playbooks/brief.yaml"] = []byte("steps: [{id: get, call: fleet.get, with: {v: brief, size: 100000}}]")
	s.publishFiles(t, files)
	p := s.play(t, s.Service, "brief")
	p.Ended(run.Succeeded)
	s.hurry(t)
	eventually(t, "its values are gone", func() bool {
		return len(must(s.Data.S3.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &s.DataBucket, Prefix: new(stack.Values + p.ID)})).Contents) == 0
	})
	for _, e := range must(s.Runs.Journal.List(t.Context(), p.ID, "")) {
		assert.Nil(t, e.Value, e.Key)
	}
	assert.Empty(t, must(s.Runs.Journal.Verify(t.Context(), p.ID, must(s.Runs.Journal.Anchors.List(t.Context(), p.ID)))).Faults)
}
