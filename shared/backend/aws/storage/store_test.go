package storage

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/backend/aws/awstest"
	"writ/shared/base/journal"
)

// scripted is a store whose DynamoDB gives the answers in turn, and has to be asked for them all.
func scripted(t *testing.T, answers ...string) *Store {
	queue := make(chan string, len(answers))
	for _, answer := range answers {
		queue <- answer
	}
	close(queue)
	t.Cleanup(func() { assert.Empty(t, queue) })
	return &Store{Journal: "journal", Data: "data", DB: dynamodb.NewFromConfig(awstest.Config(t, func(w http.ResponseWriter, _ *http.Request) {
		answer, ok := <-queue
		if !assert.True(t, ok, "one request too many") || strings.Contains(answer, "__type") {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, answer)
	}))}
}

func cancelled(reason string) string {
	return `{"__type": "TransactionCanceledException", "CancellationReasons": [{"Code": "None"}, {"Code": "` + reason + `"}]}`
}

func TestOnlyAFailedConditionIsAConflict(t *testing.T) {
	commit := func(answers ...string) error {
		return journal.Apply(t.Context(), scripted(t, answers...), journal.Put("t", "k", 1))
	}
	require.NoError(t, commit(cancelled("TransactionConflict"), cancelled("ThrottlingError"), "{}"))
	require.ErrorIs(t, commit(cancelled("TransactionConflict"), cancelled("ConditionalCheckFailed")), journal.ErrConflict)
	err := commit(cancelled("ValidationError"))
	require.Error(t, err)
	assert.NotErrorIs(t, err, journal.ErrConflict)
}

func TestAnEntryIsNeverSeenWithoutItsValue(t *testing.T) {
	const entry = `{"Responses": {"journal": [{"sk": {"S": "a"}, "digest": {"S": "d"}}]}`
	const value = `{"Responses": {"data": [{"sk": {"S": "a"}, "value": {"B": "MQ=="}}]}}`
	for name, answers := range map[string][]string{
		"read before the commit": {entry + "}", value},
		"left unprocessed":       {entry + `, "UnprocessedKeys": {"data": {"Keys": [{"sk": {"S": "a"}}]}}}`, value},
	} {
		found, err := scripted(t, answers...).Get(t.Context(), "run", []string{"a", "a"})
		require.NoError(t, err, name)
		require.Len(t, found, 1, name)
		assert.Equal(t, "1", string(found[0].Value), name)
	}
}
