package secret

import (
	"bytes"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnv(t *testing.T) {
	vault := NewVault(Env{})
	_, err := vault.Get(t.Context(), "fleet-token.v2")
	require.ErrorContains(t, err, "set WRIT_SECRET_FLEET_TOKEN_V2")

	t.Setenv("WRIT_SECRET_FLEET_TOKEN_V2", "hunter22")
	value, err := vault.Get(t.Context(), "fleet-token.v2")
	require.NoError(t, err)
	assert.Equal(t, "hunter22", value)
	assert.Equal(t, "it is [redacted].", vault.Scrub("it is hunter22."))
}

func TestEncodedForms(t *testing.T) {
	const value = `p@ss "w/rd"&more`
	for _, form := range []string{
		value, url.QueryEscape(value), url.PathEscape(value), `p@ss \"w/rd\"&more`, `p@ss \"w/rd\"\u0026more`,
		base64.StdEncoding.EncodeToString([]byte(value)),
	} {
		assert.Equal(t, "<[redacted]>", ScrubText("<"+form+">", []string{value}), form)
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		assert.Contains(t, ScrubText(base64.StdEncoding.EncodeToString([]byte(user+value+"!")), []string{value}), Mask)
	}
}

func TestPartsOfAValue(t *testing.T) {
	for _, value := range []string{
		"postgres://app:s3%40cret@db/app", "host=db password=s3@cret user=app", "password = 's3@cret'", "Bearer s3@cret", "s3@cret\n",
	} {
		assert.Equal(t, "app: [redacted]", ScrubText("app: s3@cret", []string{value}), value)
	}
}

func TestOverlappingAndShortValues(t *testing.T) {
	assert.Equal(t, "[redacted]", ScrubText("abcdefgh", []string{"abcde", "defgh"}))
	assert.Equal(t, "web-1", ScrubText("web-1", []string{"1", ""}))
}

func TestScrubValueCopies(t *testing.T) {
	vault := NewVault(Env{})
	vault.Remember("hunter22")
	vault.Remember("123456")
	in := map[string]any{"hunter22": []any{"a hunter22", int64(123456), int64(7), nil}}
	assert.Equal(t, map[string]any{Mask: []any{"a " + Mask, Mask, int64(7), nil}}, vault.ScrubValue(in))
	assert.Equal(t, "a hunter22", in["hunter22"].([]any)[0])
}

func TestHandler(t *testing.T) {
	var out bytes.Buffer
	value := "hunter22"
	for _, sink := range []slog.Handler{slog.NewJSONHandler(&out, nil), slog.NewTextHandler(&out, nil)} {
		out.Reset()
		vault := NewVault(Env{})
		log := slog.New(vault.Handler(sink)).With("early", value).WithGroup("g")
		vault.Remember(value)
		log.Info("got "+value, "err", errors.New(value), "bytes", []byte(value), "ptr", struct{ P *string }{&value},
			slog.Group("inner", value, 1), "kept", 42)
		assert.NotContains(t, out.String(), value)
		assert.Equal(t, 6, bytes.Count(out.Bytes(), []byte(Mask)), out.String())
		assert.Contains(t, out.String(), "42")
	}
}
