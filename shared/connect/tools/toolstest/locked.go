package toolstest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"writ/shared/connect/tools"
	"writ/shared/lang/catalog"
)

// Locked is a pool with one server, called "s", whose tools have been locked.
type Locked struct {
	Pool    *tools.Pool
	Catalog *catalog.Catalog
	t       testing.TB
}

// Lock does what `writ lock` would for a server at endpoint. The pool closes with the test.
func Lock(t testing.TB, opts tools.Options, endpoint catalog.Endpoint) *Locked {
	t.Helper()
	entry := &catalog.Server{Name: "s", Endpoint: endpoint, Tools: map[string]*catalog.Tool{}}
	l := &Locked{Pool: tools.NewPool(opts), Catalog: &catalog.Catalog{Servers: map[string]*catalog.Server{"s": entry}}, t: t}
	t.Cleanup(l.Pool.Close)
	lock, err := l.Pool.List(t.Context(), l.Catalog, catalog.Local, "s")
	require.NoError(t, err)
	for name, tool := range lock.Tools {
		entry.Tools[name] = &catalog.Tool{Name: name, LockedTool: tool}
	}
	return l
}

// Request makes a call of tool with arguments written as JSON.
func (l *Locked) Request(tool, args string) tools.Request {
	return tools.Request{Catalog: l.Catalog, Env: catalog.Local, Server: "s", Tool: tool, Args: tools.Schema(args)}
}

// Call gives the result of a call that must succeed.
func (l *Locked) Call(tool, args string) any {
	l.t.Helper()
	result, err := l.Pool.Call(l.t.Context(), l.Request(tool, args))
	require.NoError(l.t, err)
	return result
}

// Fail makes a call that must fail with the given delivery and a message that contains text.
func (l *Locked) Fail(tool, args string, delivery tools.Delivery, text string) tools.Error {
	l.t.Helper()
	_, err := l.Pool.Call(l.t.Context(), l.Request(tool, args))
	return Failed(l.t, err, delivery, text)
}

// Failed requires err to have the given delivery and a message that contains text.
func Failed(t testing.TB, err error, delivery tools.Delivery, text string) tools.Error {
	t.Helper()
	var failure *tools.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, delivery, failure.Delivery, failure.Message)
	require.Contains(t, failure.Message, text)
	return *failure
}
