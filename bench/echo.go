package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

var payload = strings.Repeat("x", 100)

// serveEcho is the MCP server. Its echo is a write, and look is the same as a read.
func serveEcho() error {
	s := server.NewMCPServer("echo", "1")
	for name, reads := range map[string]bool{"echo": false, "look": true} {
		tool := mcp.NewTool(name, mcp.WithString("text", mcp.Required()), mcp.WithDestructiveHintAnnotation(false), mcp.WithReadOnlyHintAnnotation(reads))
		s.AddTool(tool, func(_ context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(req.GetString("text", "")), nil
		})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	return http.Serve(listener, server.NewStreamableHTTPServer(s, server.WithMaxRequestBodyBytes(32<<20)))
}

// child is a process that prints a line once it is ready.
type child struct {
	*exec.Cmd
	line string
}

func spawn(name string, args ...string) (*child, error) {
	c := &child{Cmd: exec.Command(name, args...)}
	c.Stderr = os.Stderr
	out, err := c.StdoutPipe()
	if err == nil {
		err = c.Start()
	}
	if err == nil {
		c.line, err = bufio.NewReader(out).ReadString('\n')
	}
	c.line = strings.TrimSpace(c.line)
	return c, err
}

func (c *child) close() error {
	err := c.Process.Kill()
	_ = c.Wait()
	return err
}

func withEcho(do func(dir, url string) error) error {
	// The system's temporary directory may be in memory, where a sync costs nothing.
	dir, err := os.MkdirTemp(".", ".state-")
	if err != nil {
		return err
	}
	echo, err := spawn(os.Args[0], "-role", "echo")
	if err == nil {
		err = errors.Join(do(dir, echo.line), echo.close())
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func keepAlive() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * inFlight}}
}

// floor makes the calls and records nothing.
type floor struct{ client *client.Client }

func openFloor(url string) (*floor, error) {
	c, err := client.NewStreamableHttpClient(url, transport.WithHTTPBasicClient(keepAlive()))
	if err == nil {
		err = c.Start(context.Background())
	}
	if err == nil {
		_, err = c.Initialize(context.Background(), mcp.InitializeRequest{})
	}
	return &floor{c}, err
}

func (f *floor) echo(ctx context.Context, text string) (string, error) {
	result, err := f.client.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "echo", Arguments: map[string]any{"text": text}}})
	if err != nil {
		return "", err
	}
	if answer, ok := mcp.AsTextContent(result.Content[0]); ok && answer.Text == text {
		return answer.Text, nil
	}
	return "", fmt.Errorf("echo answered %v", result.Content)
}

func (f *floor) chain() (err error) {
	text := payload
	for i := 0; i < chainLength && err == nil; i++ {
		text, err = f.echo(context.Background(), text)
	}
	return err
}

func (f *floor) fan(items int) error {
	return repeat(items, fanWidth, func() error {
		_, err := f.echo(context.Background(), payload)
		return err
	})
}

func (f *floor) close() error { return f.client.Close() }
