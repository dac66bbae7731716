// Package toolstest is a real MCP server on the loopback interface, whose tools
// are functions of the test and whose calls are recorded.
package toolstest

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"writ/shared/connect/tools"
	"writ/shared/lang/catalog"
)

// ErrDrop is what a tool returns to break the connection instead of answering.
var ErrDrop = errors.New("drop the connection")

// Call is a call that arrived.
type Call struct {
	Tool string
	Args map[string]any
}

// Server speaks streamable HTTP at URL until the test ends.
type Server struct {
	URL string

	mcp   *server.MCPServer
	mu    sync.Mutex
	calls []Call
	lock  catalog.Lock
}

type connKey struct{}

// New starts a server that has no tools yet.
func New(t testing.TB) *Server {
	s := &Server{
		mcp:  server.NewMCPServer("toolstest", "1", server.WithToolCapabilities(false)),
		lock: catalog.Lock{Version: catalog.LockVersion, Tools: map[string]catalog.LockedTool{}},
	}
	listener := httptest.NewUnstartedServer(server.NewStreamableHTTPServer(s.mcp))
	listener.Config = &http.Server{Handler: listener.Config.Handler, ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}}
	listener.Start()
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.URL = listener.URL + "/mcp"
	return s
}

// Add offers a tool that takes any arguments, is not idempotent and has a closed world.
// A string that fn returns is sent as text, and an error as a result with isError.
func (s *Server) Add(name string, effect catalog.Effect, fn func(ctx context.Context, args map[string]any) (any, error)) {
	tool := catalog.LockedTool{Effect: effect, InputSchema: map[string]any{"type": "object", "additionalProperties": true}}
	s.mu.Lock()
	s.lock.Tools[name] = tool
	s.mu.Unlock()
	s.mcp.AddTool(tools.Describe(name, tool), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := tools.Answer(ctx, request, func(ctx context.Context, args map[string]any) (any, error) {
			s.mu.Lock()
			s.calls = append(s.calls, Call{Tool: name, Args: args})
			s.mu.Unlock()
			return fn(ctx, args)
		})
		if errors.Is(err, ErrDrop) {
			_ = ctx.Value(connKey{}).(net.Conn).Close()
		}
		if err != nil {
			return mcp.NewToolResultError(err.Error()), nil
		}
		return result, nil
	})
}

// Calls gives the calls so far, in the order of their arrival.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// LockFile gives the content of NAME.lock.json for the tools added so far.
func (s *Server) LockFile() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, _ := json.MarshalIndent(s.lock, "", "  ")
	return append(data, '\n')
}
