//go:build integration

package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"

	"writ/shared/connect/tools"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
)

// TestMain makes this program the client when the suite starts it.
func TestMain(m *testing.M) {
	if os.Getenv("MCP_CONFORMANCE_SCENARIO") == "" {
		os.Exit(m.Run())
	}
	if err := drive(os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// drive locks a server, and calls each of its tools.
func drive(url string) error {
	ctx, entry := context.Background(), &catalog.Server{Name: "s", Endpoint: catalog.Endpoint{URL: url}, Tools: map[string]*catalog.Tool{}}
	if given := os.Getenv("MCP_CONFORMANCE_CONTEXT"); strings.Contains(given, "client_secret") {
		oauth, err := credentials(url, given)
		if err != nil {
			return err
		}
		entry.Endpoint.Auth = &catalog.Auth{OAuth: oauth}
	}
	pool, c := tools.NewPool(tools.Options{}), &catalog.Catalog{Servers: map[string]*catalog.Server{"s": entry}}
	defer pool.Close()
	lock, err := pool.List(ctx, c, catalog.Local, "s")
	if err != nil {
		return err
	}
	for name, tool := range lock.Tools {
		entry.Tools[name] = &catalog.Tool{Name: name, LockedTool: tool}
		request := tools.Request{Catalog: c, Env: catalog.Local, Server: "s", Tool: name}
		if name == "add_numbers" {
			request.Args = tools.Schema(`{"a": 2, "b": 3}`)
		}
		if _, err := pool.Call(ctx, request); err != nil {
			return err
		}
	}
	return nil
}

// credentials looks up the token_url that an author would write into the entry.
func credentials(url, given string) (*catalog.OAuth, error) {
	var client struct {
		ID      string   `json:"client_id"`
		Secret  string   `json:"client_secret"`
		Issuers []string `json:"authorization_servers"`
	}
	if err := json.Unmarshal([]byte(given), &client); err != nil {
		return nil, err
	}
	response, err := http.Get(strings.TrimSuffix(url, "/mcp") + "/.well-known/oauth-protected-resource/mcp")
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(&client); err != nil {
		return nil, err
	}
	return &catalog.OAuth{TokenURL: client.Issuers[0] + "/token", ClientID: client.ID, ClientSecret: catalog.Text{Value: client.Secret}}, nil
}

// TestClientConforms runs alone, since sse-retry minds how soon the client comes back.
func TestClientConforms(t *testing.T) {
	conform(t, "client", clientScenarios, "--command", os.Args[0])
}

// TestNoDeadlineIsHidden outlasts the 60 s that mcp-go and the SDKs give a call by default.
func TestNoDeadlineIsHidden(t *testing.T) {
	t.Parallel()
	slow := server.NewMCPServer("slow", "1")
	slow.AddTool(mcp.NewTool("work"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		time.Sleep(62 * time.Second)
		return mcp.NewToolResultText("done"), nil
	})
	modern, legacy := httptest.NewServer(server.NewStreamableHTTPServer(slow)), httptest.NewServer(server.NewSSEServer(slow))
	t.Cleanup(modern.Close)
	t.Cleanup(legacy.Close)
	var calls sync.WaitGroup
	for _, endpoint := range []catalog.Endpoint{{URL: modern.URL}, {URL: legacy.URL + "/sse", Transport: "sse"}} {
		s := toolstest.Lock(t, tools.Options{}, endpoint)
		calls.Go(func() {
			result, err := s.Pool.Call(t.Context(), s.Request("work", `{}`))
			assert.NoError(t, err)
			assert.Equal(t, "done", result)
		})
	}
	calls.Wait()
}
