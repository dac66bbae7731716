package auth

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
)

func newTokens() Tokens {
	memory := journaltest.NewMemory()
	return Tokens{Store: memory, Signer: memory}
}

func issue(t *testing.T, tokens Tokens, name string, expires time.Time) string {
	holder := Principal{Identity: "token:" + name, Claimed: []string{"readers"}}
	token, err := tokens.Issue(t.Context(), Token{Name: name, Principal: holder, Created: time.Now(), Expires: expires})
	require.NoError(t, err)
	return token
}

func TestATokenHoldsUntilItIsRevoked(t *testing.T) {
	tokens := newTokens()
	kept, revoked := issue(t, tokens, "kept", time.Time{}), issue(t, tokens, "revoked", time.Time{})
	n, err := tokens.Revoke(t.Context(), func(info Token) bool { return info.Name == "revoked" })
	require.NoError(t, err)
	assert.Equal(t, 1, n)

	holder, err := tokens.Verify(t.Context(), kept)
	require.NoError(t, err)
	assert.Equal(t, "token:kept", holder.Identity)
	for _, wrong := range []string{revoked, kept + "A", TokenPrefix, ""} {
		_, err = tokens.Verify(t.Context(), wrong)
		assert.ErrorIs(t, err, ErrUnauthenticated)
	}
}

func TestATokenExpires(t *testing.T) {
	tokens := newTokens()
	_, err := tokens.Verify(t.Context(), issue(t, tokens, "new", time.Now().Add(time.Hour)))
	require.NoError(t, err)
	_, err = tokens.Verify(t.Context(), issue(t, tokens, "old", time.Now().Add(-time.Second)))
	assert.ErrorIs(t, err, ErrUnauthenticated)
	assert.ErrorContains(t, err, "expired")
}

func TestTheStoreNeitherShowsATokenNorCanWidenIt(t *testing.T) {
	tokens := newTokens()
	token := issue(t, tokens, "ci", time.Time{})
	records, err := tokens.Store.Records(t.Context(), journal.Query{Table: tokenTable})
	require.NoError(t, err)
	require.Len(t, records, 1)
	stored := records[0]
	assert.NotContains(t, stored.Key+string(stored.Value), token[len(TokenPrefix):])

	stored.Value = bytes.Replace(stored.Value, []byte("readers"), []byte("approvers"), 1)
	require.NoError(t, journal.Apply(t.Context(), tokens.Store, journal.Change{Record: stored}))
	_, err = tokens.Verify(t.Context(), token)
	assert.ErrorIs(t, err, ErrUnauthenticated)
}
