package tools_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"writ/shared/connect/tools"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
)

// Builtin is the example of docs/servers.md, which test/manual holds to this text.
var Builtin tools.Builtin = func(setup tools.Setup) (*tools.Toolset, error) {
	var config struct {
		Greeting string `json:"greeting"`
	}
	if err := setup.Decode(&config); err != nil { // secrets are resolved; unknown keys are refused
		return nil, err
	}
	return &tools.Toolset{Tools: map[string]tools.BuiltinTool{"greet": {
		LockedTool: catalog.LockedTool{Effect: catalog.Read, InputSchema: tools.Schema(`{"type": "object"}`)},
		Run:        func(context.Context, map[string]any) (any, error) { return config.Greeting, nil },
	}}}, nil
}

func TestTheManualsBuiltinAnswers(t *testing.T) {
	s := toolstest.Lock(t, tools.Options{Builtins: map[string]tools.Builtin{"hello": Builtin}},
		catalog.Endpoint{Builtin: "hello", Config: map[string]any{"greeting": "Good morning"}})
	assert.Equal(t, "Good morning", s.Call("greet", `{}`))
}
