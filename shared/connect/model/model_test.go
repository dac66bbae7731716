package model

import (
	"context"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// script gives its replies in turn, and fails once they run out.
type script struct {
	replies []string
	asked   []Request
}

func (s *script) Complete(_ context.Context, req Request) (Reply, error) {
	s.asked = append(s.asked, req)
	reply := Reply{Usage: Usage{InputTokens: 10, OutputTokens: 1}}
	if len(s.asked) > len(s.replies) {
		return reply, errors.New("throttled")
	}
	reply.Text = s.replies[len(s.asked)-1]
	return reply, nil
}

var withID = map[string]any{"type": "object", "required": []any{"id"}, "properties": map[string]any{"id": map[string]any{"type": "integer"}}}

func TestJSONFindsTheValue(t *testing.T) {
	const value = `{"id": 9007199254740993}`
	for _, text := range []string{value, "Say {\"id\": 1}. So:\n```json\n" + value + "\n```\nDone.", "See [1] and {this}: " + value + " [ok]"} {
		got, _, err := JSON(t.Context(), &script{replies: []string{text}}, Request{}, withID)
		require.NoError(t, err, text)
		assert.Equal(t, map[string]any{"id": int64(9007199254740993)}, got)
	}
}

func TestJSONRepairs(t *testing.T) {
	m := &script{replies: []string{`{"id": "x"}`, `{"id": 1} or {"id": 2}`, `{"a": oops, "b": {"id": 3}}`, `{"id": 4}`}}
	got, usage, err := JSON(t.Context(), m, Request{System: "Be brief.", Messages: []Message{{Text: "which?"}}}, withID)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"id": int64(4)}, got)
	assert.EqualValues(t, 44, usage.Tokens())
	last := m.asked[3]
	assert.Contains(t, last.System, `"required":["id"]`)
	assert.Contains(t, last.Messages[2].Text, "id")
	assert.Contains(t, last.Messages[4].Text, "more than one")
}

func TestJSONGivesUp(t *testing.T) {
	m := &script{replies: []string{"no", "no", "no", "no", `{"id": 1}`}}
	_, usage, err := JSON(t.Context(), m, Request{}, withID)
	require.ErrorContains(t, err, "after 3 repairs")
	assert.EqualValues(t, 44, usage.Tokens())
}

func TestJSONWithoutSchema(t *testing.T) {
	got, _, err := JSON(t.Context(), &script{replies: []string{"{} it is\n"}}, Request{}, nil)
	require.NoError(t, err)
	assert.Equal(t, "{} it is", got)
}

func TestFallback(t *testing.T) {
	unused := &script{}
	reply, err := Fallback(&script{}, &script{replies: []string{"hi"}}, unused).Complete(t.Context(), Request{})
	require.NoError(t, err)
	assert.Equal(t, Reply{Text: "hi", Usage: Usage{InputTokens: 20, OutputTokens: 2}}, reply)
	assert.Empty(t, unused.asked)
	_, err = Fallback(&script{}).Complete(t.Context(), Request{})
	require.ErrorContains(t, err, "throttled")
}

func TestTrim(t *testing.T) {
	assert.Equal(t, "a\n\tb", Trim("a\n\tb", 10))
	assert.Equal(t, `{"png":"[400 bytes of encoded data left out]"}`, Trim(`{"png":"`+strings.Repeat("iVBO", 100)+`"}`, 100))
	assert.Equal(t, "[6 bytes of binary data left out]", Trim("\x89P\x00\x01\xff\xfe", 100))
	long := "start " + strings.Repeat("é ", 1000) + "end"
	for limit := 1; limit < 200; limit++ {
		got := Trim(long, limit)
		assert.LessOrEqual(t, len(got), limit)
		assert.True(t, utf8.ValidString(got))
	}
	assert.Regexp(t, `(?s)^start .*\[\d+ bytes left out\].*end$`, Trim(long, 100))
}
