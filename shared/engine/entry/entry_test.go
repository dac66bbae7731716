package entry

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
)

// The spelling of keys is a stored format.
func TestKeysAreSpeltAndTakenApart(t *testing.T) {
	gate := GateKey(2)
	for _, c := range []struct {
		key   Key
		spelt string
		parts Parts
	}{
		{HeaderKey, "#start", Parts{Kind: KindStart}},
		{StartKey("a.b"), "a.b#start", Parts{Path: "a.b", Kind: KindStart}},
		{OpenedKey("each[3]", 1), "each[3]#opened/1", Parts{Path: "each[3]", Kind: KindOpened, Number: 1}},
		{FailureKey("each", 1, 7), "each#failure/1/7", Parts{Path: "each", Kind: KindFailure, Number: 1}},
		{ClaimKey("a:undo~2", 4), "a:undo~2#claim/4", Parts{Path: "a:undo~2", Kind: KindClaim, Number: 4}},
		{gate, "#gate/2", Parts{Kind: KindGate, Number: 2}},
		{DecisionKey(gate), "#gate/2/decision", Parts{Kind: KindDecision, Number: 2}},
		{FormKey(ApprovalKey("ok", 0)), "ok#gate/0/form", Parts{Path: "ok", Kind: KindForm}},
		{VoteKey(gate, "A"), "#gate/2/vote/ca978112ca1bbdca", Parts{Kind: KindVote, Number: 2}},
		{EventKey("12", 3), "#event/12/3", Parts{Kind: KindEvent, Event: "12", Number: 3}},
		{EndKey(0), "#end/0", Parts{Kind: KindEnd}},
		{ExpiredKey, "#expired", Parts{Kind: KindExpired}},
		{"forged", "forged", Parts{Path: "forged"}},
	} {
		assert.Equal(t, c.spelt, string(c.key))
		assert.Equal(t, c.parts, c.key.Parts(), c.spelt)
	}
}

// Every fact that a release stored has a field, under the name that it was stored with.
func TestStoredFactsSurviveDecoding(t *testing.T) {
	row := regexp.MustCompile(`INSERT INTO entries VALUES \('\w+', '([^']+)', \d+, '((?:[^']|'')*)'`)
	kinds := map[Kind]bool{}
	for _, fixture := range []string{"formats/1", "under-way/1"} {
		dump, err := os.ReadFile("../../backend/local/testdata/" + fixture + "/journal.sql")
		require.NoError(t, err)
		for _, found := range row.FindAllStringSubmatch(string(dump), -1) {
			key, facts := Key(found[1]), strings.ReplaceAll(found[2], "''", "'")
			kinds[key.Parts().Kind] = true
			e, err := Decode(&journal.Entry{Key: string(key), Facts: []byte(facts)})
			require.NoError(t, err)
			again, err := json.Marshal(e)
			require.NoError(t, err)
			// Package journal reads seals. Whether a rollback undid everything is now read from the ledger, and an undone is a mark.
			if kind := key.Parts().Kind; kind != KindSeal && kind != KindUndone && kind != KindRollback {
				assert.JSONEq(t, facts, string(again), key)
			}
		}
	}
	assert.GreaterOrEqual(t, len(kinds), 18, kinds)
}

func TestDataIsReadFromItsStoredForm(t *testing.T) {
	none, err := Data{}.Encode("salt")
	require.NoError(t, err)
	assert.Nil(t, none)

	encoded, err := Data{Value: "", Args: map[string]any{"n": 2.0}}.Encode("salt")
	require.NoError(t, err)
	assert.Equal(t, `{"args":{"n":2.0},"salt":"salt","value":""}`, string(encoded))
	data, err := (&Meta{Stored: &journal.Entry{Digest: "d", Value: encoded}}).Data()
	require.NoError(t, err)
	assert.Equal(t, Data{Value: "", Args: map[string]any{"n": 2.0}}, data)

	_, err = (&Meta{Stored: &journal.Entry{Digest: "d"}}).Data()
	assert.ErrorIs(t, err, ErrNoValue)
}

func TestCaveat(t *testing.T) {
	assert.Empty(t, Caveat(Tolerated{}, 0))
	assert.Equal(t, "3 of 5,000 passes failed", Caveat(Tolerated{Passes: 3, AllPasses: 5000}, 0))
	assert.Equal(t, "1 step failed, 2 failed attempts may have written, 2 writes stand", Caveat(Tolerated{Steps: 1, Attempts: 2}, 2))
}
