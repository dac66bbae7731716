package auth

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhoMayBeOneHuman(t *testing.T) {
	const session = "iam:arn:aws:sts::111122223333:assumed-role/"
	requester := Principal{Identity: "oidc:requester@example.com", Person: "requester@example.com"}
	for name, c := range map[string]struct {
		one, other Principal
		same       bool
	}{
		"two tokens of a person":          {Principal{Identity: "token:a", Person: "p"}, Principal{Identity: "token:b", Person: "P"}, true},
		"a session named after them":      {requester, Principal{Identity: session + "Admin/Requester@example.com"}, true},
		"their sessions of two roles":     {Principal{Identity: session + "Admin/p"}, Principal{Identity: session + "Reader/p"}, true},
		"one identity, renamed":           {Principal{Identity: "token:a", Person: "p"}, Principal{Identity: "token:a", Person: "q"}, true},
		"two sessions of a role":          {Principal{Identity: session + "Admin/p"}, Principal{Identity: session + "Admin/q"}, false},
		"two tokens of nobody":            {Principal{Identity: "token:a"}, Principal{Identity: "token:b"}, false},
		"a token that has their name":     {requester, Principal{Identity: "token:requester@example.com"}, false},
		"a session known to be another's": {requester, Principal{Identity: session + "Admin/requester@example.com", Person: "q"}, false},
	} {
		assert.Equal(t, c.same, c.one.Same(c.other), name)
		assert.Equal(t, c.same, c.other.Same(c.one), name)
	}
}

func TestACallerNeedsAnIdentity(t *testing.T) {
	_, known := From(t.Context())
	assert.False(t, known)
	_, known = From(With(t.Context(), Principal{Person: "p"}))
	assert.False(t, known)
	caller, known := From(With(t.Context(), Trigger("nightly")))
	assert.True(t, known)
	assert.Equal(t, "nightly", caller.Name())
}
