package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/connect/tools"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
)

// patience and tick are for conditions that are polled; no test passes or fails by speed.
const patience, tick = 20 * time.Second, 10 * time.Millisecond

func parse(t testing.TB, files map[string][]byte) *catalog.Catalog {
	parsed, problems := catalog.Parse(files)
	require.Empty(t, problems)
	return parsed
}

// raw is a server of the 2025-06-18 protocol whose every answer is the test's to spoil.
type raw struct {
	*httptest.Server
	session, calls atomic.Int64
	// hooks holds a hook by JSON-RPC method.
	hooks sync.Map
}

// hook gives the members of its answer, or "" when it has answered by itself.
type hook func(w http.ResponseWriter, r *http.Request, params map[string]any) string

func (s *raw) on(method string, h hook) { s.hooks.Store(method, h) }

func (s *raw) answers(method, members string) {
	s.on(method, func(http.ResponseWriter, *http.Request, map[string]any) string { return members })
}

func newRaw(t *testing.T) *raw {
	s := &raw{}
	s.answers("initialize", `"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "raw", "version": "1"}}`)
	s.answers("tools/list", `"result": {"tools": [{"name": "do", "inputSchema": {"type": "object"}}]}`)
	s.answers("tools/call", `"result": {"content": [{"type": "text", "text": "done"}]}`)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct {
			ID     json.RawMessage
			Method string
			Params map[string]any
		}
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &message)
		session := fmt.Sprint(s.session.Load())
		h, known := s.hooks.Load(message.Method)
		switch sent := r.Header.Get("Mcp-Session-Id"); {
		case message.Method == "notifications/initialized":
			w.WriteHeader(http.StatusAccepted)
		case !known || sent != "" && sent != session:
			w.WriteHeader(http.StatusNotFound)
		default:
			if message.Method == "tools/call" {
				s.calls.Add(1)
			}
			w.Header().Set("Mcp-Session-Id", session)
			w.Header().Set("Content-Type", "application/json")
			if members := h.(hook)(w, r, message.Params); members != "" {
				_, _ = fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, %s}`, message.ID, members)
			}
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *raw) lock(t *testing.T) *toolstest.Locked {
	return toolstest.Lock(t, tools.Options{}, catalog.Endpoint{URL: s.URL})
}

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestDeliveryByStatus(t *testing.T) {
	server := newRaw(t)
	s := server.lock(t)
	for status, want := range map[int]tools.Delivery{
		301: tools.NotSent, 403: tools.NotSent, 413: tools.NotSent, 429: tools.NotSent,
		302: tools.Lost, 303: tools.Lost, 408: tools.Lost, 409: tools.Lost, 500: tools.Lost, 503: tools.Lost, 504: tools.Lost,
	} {
		server.calls.Store(0)
		server.on("tools/call", func(w http.ResponseWriter, _ *http.Request, _ map[string]any) string {
			w.Header().Set("Retry-After", "3")
			w.Header().Set("Location", "/")
			w.WriteHeader(status)
			return `"error": {"code": -32601, "message": "no"}`
		})
		assert.Equal(t, 3*time.Second, s.Fail("do", `{}`, want, fmt.Sprint("s.do: HTTP ", status)).RetryAfter)
		assert.EqualValues(t, 1, server.calls.Load(), status)
	}
}

func TestDeliveryByAnswer(t *testing.T) {
	server := newRaw(t)
	s := server.lock(t)
	for _, c := range []struct {
		members string
		want    tools.Delivery
		text    string
	}{
		{`"result": {"isError": true, "content": [{"type": "text", "text": "no such host"}]}`, tools.Failed, "no such host"},
		{`"error": {"code": -32601, "message": "unknown tool"}`, tools.NotSent, "unknown tool"},
		{`"error": {"code": -32602, "message": "bad output"}`, tools.Failed, "bad output"},
		{`"error": {"code": -32603, "message": "disk full"}`, tools.Failed, "disk full"},
		{`"error": {"code": -32603, "message": "upstream timed out"}`, tools.Lost, "timed out"},
		{`"result": null`, tools.Lost, "not a tool result"},
		{`"result": {"resultType": "task"}`, tools.Lost, "task"},
		{`"result": {`, tools.Lost, "EOF"},
	} {
		server.answers("tools/call", c.members)
		s.Fail("do", `{}`, c.want, c.text)
	}
}

// The client follows a timeout with a notice of cancellation, which this server refuses with a 404.
func TestTimeoutIsLost(t *testing.T) {
	server := newRaw(t)
	s := server.lock(t)
	s.Call("do", `{}`)
	server.on("tools/call", func(_ http.ResponseWriter, r *http.Request, _ map[string]any) string {
		<-r.Context().Done()
		return ""
	})
	ctx := soon(t)
	_, err := s.Pool.Call(ctx, s.Request("do", `{}`))
	toolstest.Failed(t, err, tools.Lost, "timeout")
	_, err = s.Pool.Call(ctx, s.Request("do", `{}`))
	toolstest.Failed(t, err, tools.NotSent, "timeout")
	assert.EqualValues(t, 2, server.calls.Load())
}

func TestUnreachableIsNotSent(t *testing.T) {
	server := toolstest.New(t)
	server.Add("do", catalog.Write, func(context.Context, map[string]any) (any, error) { return "ok", nil })
	s := toolstest.Lock(t, tools.Options{}, catalog.Endpoint{URL: server.URL})
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.StartTLS()
	s.Catalog.Servers["s"].Endpoint.URL = untrusted.URL
	s.Fail("do", `{}`, tools.NotSent, "certificate")
	untrusted.Close()
	s.Fail("do", `{}`, tools.NotSent, "refused")
}

func TestServerThatStopsBetweenCalls(t *testing.T) {
	server := newRaw(t)
	server.Config.SetKeepAlivesEnabled(false)
	s := server.lock(t)
	s.Call("do", `{}`)
	server.Close()
	s.Fail("do", `{}`, tools.NotSent, "refused")
}

func TestBrokenConnectionIsNeverReplayed(t *testing.T) {
	server := toolstest.New(t)
	server.Add("echo", catalog.Read, func(_ context.Context, args map[string]any) (any, error) { return args, nil })
	server.Add("drop", catalog.Write, func(context.Context, map[string]any) (any, error) { return nil, toolstest.ErrDrop })
	server.Add("fail", catalog.Write, func(context.Context, map[string]any) (any, error) { return nil, errors.New("no room") })
	s := toolstest.Lock(t, tools.Options{}, catalog.Endpoint{URL: server.URL, Auth: &catalog.Auth{Headers: map[string]catalog.Text{"Idempotency-Key": {Value: "k"}}}})
	exact := `{"n": 9007199254740993, "u": 18446744073709551615, "account": "012345678901"}`
	assert.Equal(t, tools.Schema(exact), s.Call("echo", exact))
	s.Fail("drop", `{}`, tools.Lost, "EOF")
	assert.Equal(t, "no room", s.Fail("fail", `{}`, tools.Failed, "").Message)
	assert.Equal(t, []toolstest.Call{{Tool: "echo", Args: tools.Schema(exact)}, {Tool: "drop", Args: map[string]any{}}, {Tool: "fail", Args: map[string]any{}}}, server.Calls())
}

func TestExpiredSessionSparesCallsInFlight(t *testing.T) {
	server := newRaw(t)
	s := server.lock(t)
	arrived, finish := make(chan struct{}), make(chan struct{})
	server.on("tools/call", func(_ http.ResponseWriter, _ *http.Request, params map[string]any) string {
		if len(params["arguments"].(map[string]any)) > 0 {
			close(arrived)
			<-finish
		}
		return `"result": {"content": []}`
	})
	slow := make(chan error)
	go func() {
		_, err := s.Pool.Call(t.Context(), s.Request("do", `{"slow": true}`))
		slow <- err
	}()
	<-arrived
	server.session.Add(1)
	s.Call("do", `{}`)
	close(finish)
	require.NoError(t, <-slow)
	assert.EqualValues(t, 2, server.calls.Load())
}

func TestEndlessAnswersAreCutOff(t *testing.T) {
	server := newRaw(t)
	s := server.lock(t)
	filler := strings.Repeat("x", 1<<20)
	for kind, parts := range map[string][2]string{"application/json": {`{"result": "`, filler}, "text/event-stream": {"", ": " + filler + "\n\n"}} {
		server.on("tools/call", func(w http.ResponseWriter, _ *http.Request, _ map[string]any) string {
			w.Header().Set("Content-Type", kind)
			for _, err := io.WriteString(w, parts[0]); err == nil; {
				_, err = io.WriteString(w, parts[1])
			}
			return ""
		})
		s.Fail("do", `{}`, tools.Lost, "larger than 32 MiB")
	}
}

func TestHangingServerHoldsUpNoOther(t *testing.T) {
	healthy, hanging := newRaw(t), newRaw(t)
	s := healthy.lock(t)
	arrived := make(chan struct{}, 2)
	hanging.on("initialize", func(_ http.ResponseWriter, r *http.Request, _ map[string]any) string {
		arrived <- struct{}{}
		<-r.Context().Done()
		return ""
	})
	s.Catalog.Servers["s"].Profiles = map[string]catalog.Endpoint{"stuck": {URL: hanging.URL}}
	request := s.Request("do", `{}`)
	request.Profile = "stuck"
	ctx, cancel := context.WithCancel(t.Context())
	stuck := make(chan error)
	go func() { stuck <- s.Pool.Ready(ctx, request) }()
	<-arrived
	assert.Equal(t, "done", s.Call("do", `{}`))
	cancel()
	toolstest.Failed(t, <-stuck, tools.NotSent, "gave up connecting")

	report := s.Pool.Probe(soon(t), s.Catalog, catalog.Local)
	require.Len(t, report, 2)
	assert.Equal(t, []any{"stuck", false}, []any{report[1].Profile, report[1].OK})
}

func BenchmarkWarmCall(b *testing.B) {
	server := toolstest.New(b)
	server.Add("echo", catalog.Write, func(_ context.Context, args map[string]any) (any, error) { return args, nil })
	s := toolstest.Lock(b, tools.Options{}, catalog.Endpoint{URL: server.URL})
	request := s.Request("echo", `{"text": "`+strings.Repeat("x", 100)+`"}`)
	require.NoError(b, s.Pool.Ready(b.Context(), request))
	bare := bareClient(b, server.URL)
	for name, step := range map[string]func() error{
		"ready": func() error { return s.Pool.Ready(b.Context(), request) },
		"ready+call": func() error {
			_ = s.Pool.Ready(b.Context(), request)
			_, err := s.Pool.Call(b.Context(), request)
			return err
		},
		"mcp-go": func() error { return bare(request) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					assert.NoError(b, step())
				}
			})
		})
	}
}
