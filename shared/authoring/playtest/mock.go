package playtest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/connect/tools"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
)

// call is a call that a run made.
type call struct {
	tool, profile string
	effect        catalog.Effect
	args          map[string]any
}

func (c call) String() string { return c.tool + " " + brief(c.args) }

// callPattern picks calls out. What it leaves unsaid may be anything.
type callPattern struct {
	pos           expr.Pos
	tool, profile string
	args          map[string]any
}

func (p callPattern) fits(c call) bool {
	return p.tool == c.tool && (p.profile == "" || p.profile == c.profile) && differ("", p.args, c.args) == ""
}

// mock answers the calls that it fits, so many times.
type mock struct {
	callPattern
	locked *catalog.Tool
	when   *expr.Template
	times  int

	result            *expr.Template
	failure           string
	lost, unreachable bool
}

func (m *mock) answer(args map[string]any) (result any, err error) {
	if m.result != nil {
		if result, err = m.result.Eval(expr.Vars{"args": args}); err != nil {
			return nil, err
		}
	}
	if err := m.locked.CheckResult(result); err != nil && value.Known(result) {
		return nil, fmt.Errorf("%s could not give this result: %w", m.tool, err)
	}
	return result, nil
}

// double stands in for every server, and for the model.
type double struct {
	*test
	verdict *verdict

	mu       sync.Mutex
	used     map[*mock]int
	calls    []call
	answered int
}

var _ tools.Caller = (*double)(nil)

func (*double) Ready(context.Context, tools.Request) error { return nil }
func (*double) EndRun(string)                              {}

func (d *double) Call(_ context.Context, req tools.Request) (any, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := call{tool: req.Server + "." + req.Tool, profile: req.Profile, args: req.Args}
	c.effect, _ = req.Catalog.Servers[req.Server].Tools[req.Tool].EffectOf(req.Args)
	d.calls = append(d.calls, c)
	for _, m := range d.mocks {
		if d.used[m] >= m.times || !m.fits(c) {
			continue
		}
		if m.when != nil {
			if holds, _, err := m.when.Holds(expr.Vars{"args": c.args}); err != nil {
				return nil, d.broken(m.pos, err)
			} else if !holds {
				continue
			}
		}
		switch d.used[m]++; {
		case m.failure != "":
			return nil, tools.Errorf(tools.Failed, "%s", m.failure)
		case m.lost:
			return nil, tools.Errorf(tools.Lost, "no answer came from %s", req.Server)
		case m.unreachable:
			return nil, tools.Errorf(tools.NotSent, "%s cannot be reached", req.Server)
		}
		result, err := m.answer(c.args)
		if err != nil {
			return nil, d.broken(m.pos, err)
		}
		return result, nil
	}
	return nil, d.broken(d.pos, fmt.Errorf("no mock answers %s", c))
}

// broken fails the test, even if the playbook goes on after the call's error.
func (d *double) broken(at expr.Pos, err error) error {
	d.verdict.failf(at, "%v", err)
	return tools.Errorf(tools.NotSent, "%v", err)
}

func (d *double) Complete(context.Context, model.Request) (model.Reply, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.answered == len(d.answers) {
		return model.Reply{}, d.broken(d.pos, errors.New("the model was asked, and no answer is left; one that does not fit its schema or does not check is asked for again"))
	}
	d.answered++
	return model.Reply{Text: d.answers[d.answered-1].text}, nil
}
