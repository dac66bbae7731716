package gateway

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/auth"
)

func event(resource, proxy string) events.APIGatewayProxyRequest {
	e := events.APIGatewayProxyRequest{Resource: resource, HTTPMethod: http.MethodPost, PathParameters: map[string]string{"proxy": proxy}}
	e.RequestContext.Identity.UserArn = "arn:aws:iam::111122223333:user/ci"
	return e
}

func TestRequests(t *testing.T) {
	who := Authenticate(func(r *http.Request) (auth.Principal, error) {
		return auth.Principal{Identity: r.Header.Get("Authorization")}, nil
	})
	echo := Buffered(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p, _ := who(r)
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s %s", p.Identity, r.URL, body)
	}))
	full := event("/{proxy+}", "iam/a%2Fb")
	full.Body, full.IsBase64Encoded = "aGk=", true
	full.MultiValueHeaders = map[string][]string{"authorization": {"bearer"}}
	full.MultiValueQueryStringParameters = map[string][]string{"wait": {"10m"}, "q": {"a&b"}}
	for want, e := range map[string]events.APIGatewayProxyRequest{
		"iam:arn:aws:iam::111122223333:user/ci /v1/me ": event("/iam/{proxy+}", "v1/me"),
		"bearer /iam/a%2Fb?q=a%26b&wait=20s hi":         full,
		" / ":                                           event("/", ""),
		" /100%25 ":                                     event("/{proxy+}", "100%"),
	} {
		reply, err := echo(t.Context(), e)
		require.NoError(t, err)
		assert.Equal(t, want, reply.Body)
	}
}

func TestAStreamIsReadWhileItIsWritten(t *testing.T) {
	more := make(chan struct{})
	reply, err := Streamed(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "one")
		<-more
		_, _ = io.WriteString(w, "two")
	}), slog.Default())(t.Context(), event("/", ""))
	require.NoError(t, err)
	assert.Equal(t, []string{"text/event-stream"}, reply.MultiValueHeaders["Content-Type"])
	assert.NotContains(t, reply.MultiValueHeaders, "Content-Length")
	first := make([]byte, 3)
	_, err = io.ReadFull(reply.Body, first)
	require.NoError(t, err)
	close(more)
	rest, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	assert.Equal(t, "200 one two", fmt.Sprintf("%d %s %s", reply.StatusCode, first, rest))
}

func TestAStreamWithNoBodySaysSo(t *testing.T) {
	for status, length := range map[int][]string{http.StatusAccepted: {"0"}, http.StatusNotModified: nil} {
		reply, err := Streamed(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }), slog.Default())(t.Context(), event("/", ""))
		require.NoError(t, err)
		assert.Equal(t, status, reply.StatusCode)
		assert.Equal(t, length, reply.MultiValueHeaders["Content-Length"])
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		assert.Empty(t, body)
	}
}

func TestAPanicIsA500(t *testing.T) {
	reply, err := Streamed(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("bug") }), slog.New(slog.DiscardHandler))(t.Context(), event("/", ""))
	require.NoError(t, err)
	assert.Equal(t, http.StatusInternalServerError, reply.StatusCode)
}
