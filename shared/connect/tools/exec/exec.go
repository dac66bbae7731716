// Package exec is the built-in server that makes tools of programs. Each tool is
// an argument list with typed parameters; no shell ever sees a value.
package exec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"writ/shared/base/value"
	"writ/shared/connect/tools"
	"writ/shared/connect/tools/process"
	"writ/shared/lang/catalog"
)

// Builtin is "builtin: exec".
var Builtin tools.Builtin = open

const (
	maxOutput = 16 << 20
	output    = `{"type": "object", "additionalProperties": false, "required": ["stdout", "stderr", "exit_code"], "properties": {
		"stdout": {"type": "string"}, "stderr": {"type": "string"}, "exit_code": {"type": "integer"}}}`
)

// Parse reads and checks the tools in an entry's config.
func Parse(config map[string]any) (map[string]*Tool, error) {
	var settings struct {
		Tools map[string]*Tool `json:"tools"`
	}
	if err := (tools.Setup{Config: config}).Decode(&settings); err != nil {
		return nil, err
	}
	if len(settings.Tools) == 0 {
		return nil, errors.New("config needs tools: a map from a name to its command, params and effect")
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Tools)) {
		if err := cmp.Or(settings.Tools[name], &Tool{}).check(); err != nil {
			return nil, fmt.Errorf("config.tools.%s: %w", name, err)
		}
	}
	return settings.Tools, nil
}

func (t *Tool) check() error {
	if t.Effect = cmp.Or(t.Effect, catalog.Destroy); !slices.Contains([]catalog.Effect{catalog.Read, catalog.Write, catalog.Destroy}, t.Effect) {
		return fmt.Errorf("effect is read, write or destroy, not %q", t.Effect)
	}
	for name, schema := range t.Params {
		exact, err := value.Exact(schema)
		if err != nil {
			return fmt.Errorf("params.%s: %w", name, err)
		}
		t.Params[name], _ = exact.(map[string]any)
	}
	if err := t.parse(); err != nil {
		return err
	}
	if _, err := value.CompileSchema(t.schema()); err != nil {
		return fmt.Errorf("params is %w", err)
	}
	return nil
}

func (t *Tool) schema() map[string]any {
	properties, required := map[string]any{}, []any{}
	for _, name := range slices.Sorted(maps.Keys(t.Params)) {
		properties[name] = t.Params[name]
		if _, has := t.Params[name]["default"]; !has && !slices.ContainsFunc(t.words, func(w word) bool { return w.condition == name }) {
			required = append(required, name)
		}
	}
	return map[string]any{"type": "object", "additionalProperties": false, "properties": properties, "required": required}
}

func open(setup tools.Setup) (*tools.Toolset, error) {
	declared, err := Parse(setup.Config)
	if err != nil {
		return nil, err
	}
	set := &tools.Toolset{Tools: map[string]tools.BuiltinTool{}}
	for name, tool := range declared {
		set.Tools[name] = tools.BuiltinTool{
			LockedTool: catalog.LockedTool{
				Description: tool.Description, Effect: tool.Effect, Idempotent: tool.Idempotent, OpenWorld: tool.OpenWorld == nil || *tool.OpenWorld,
				InputSchema: tool.schema(), OutputSchema: tools.Schema(output),
			},
			Run: func(ctx context.Context, args map[string]any) (any, error) { return tool.run(ctx, setup, args) },
		}
	}
	return set, nil
}

func (t *Tool) run(ctx context.Context, setup tools.Setup, args map[string]any) (any, error) {
	argv, stdin, err := t.Render(args)
	if err != nil {
		return nil, tools.Errorf(tools.NotSent, "%v", err)
	}
	dir := t.Dir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(setup.Dir, dir)
	}
	stdout, stderr := &capture{full: make(chan struct{})}, &process.Tail{}
	cmd := process.Command(dir, argv, setup.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), stdout, stderr
	running, err := process.Start(cmd)
	if err != nil {
		return nil, tools.Errorf(tools.NotSent, "start %s: %v", argv[0], err)
	}
	var stopped string
	select {
	case <-running.Done():
	case <-stdout.full:
	case <-ctx.Done():
		stopped = "did not end in time, and was stopped"
	}
	running.Stop(0)
	if stdout.over {
		stopped = fmt.Sprintf("wrote more than %d MiB, and was stopped", maxOutput>>20)
	}
	switch code := cmd.ProcessState.ExitCode(); {
	case stopped != "":
		return nil, tools.Errorf(tools.Lost, "%s %s: %s", argv[0], stopped, stderr)
	case code < 0:
		return nil, tools.Errorf(tools.Lost, "%s was ended (%s): %s", argv[0], cmd.ProcessState, stderr)
	case code != 0 && !slices.Contains(t.AllowExit, code):
		if stderr.String() == "" {
			_, _ = stderr.Write(stdout.kept.Bytes())
		}
		return nil, fmt.Errorf("%s exited with status %d: %s", argv[0], code, stderr)
	default:
		return map[string]any{"stdout": stdout.kept.String(), "stderr": stderr.String(), "exit_code": code}, nil
	}
}

type capture struct {
	kept bytes.Buffer
	over bool
	full chan struct{}
}

func (c *capture) Write(p []byte) (int, error) {
	if c.kept.Len()+len(p) > maxOutput {
		c.over = true
		close(c.full)
		return 0, errors.New("too much output")
	}
	return c.kept.Write(p)
}
