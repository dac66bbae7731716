package playtest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/engine/run"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook/source"
	"writ/shared/service/api"
)

// verdict gathers a test's failures.
type verdict struct {
	mu       sync.Mutex
	failures []Failure
}

// maxFailures keeps one missing mock in a long foreach from burying the rest.
const maxFailures = 10

func (v *verdict) failf(at expr.Pos, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if f := (Failure{at, fmt.Sprintf(format, args...)}); len(v.failures) < maxFailures && !slices.Contains(v.failures, f) {
		v.failures = append(v.failures, f)
	}
}

func (v *verdict) check(at expr.Pos, err error) {
	if err != nil {
		v.failf(at, "%v", err)
	}
}

// refused is the status of a run that was not let start.
const refused = "refused"

// outcome is what a run did.
type outcome struct {
	*api.Run
	calls   []call
	elapsed time.Duration
}

// expectation is a list of claims. Each says how an outcome falls short of it, or gives "".
type expectation []claim

type claim struct {
	pos    expr.Pos
	broken func(outcome) string
}

func (e expectation) judge(v *verdict, o outcome) {
	for _, c := range e {
		if message := c.broken(o); message != "" {
			v.failf(c.pos, "%s", message)
		}
	}
}

func (p parser) expectation(n source.Node, test expr.Pos) (e expectation) {
	m := n.Map("expect", "status", "error", "outputs", "steps", "calls", "writes", "any_order", "counts", "check")
	add := func(n source.Node, broken func(outcome) string) {
		if n.Exists() {
			e = append(e, claim{n.Pos(), broken})
		}
	}
	status := m.Get("status").OneOf(run.Succeeded, run.Failed, run.RolledBack, run.Rejected, run.Denied, run.Cancelled, run.Waiting, refused)
	e = append(e, claim{test, func(o outcome) string { return statusDiffers(status, o) }})

	message := m.Get("error").Prose()
	add(m.Get("error"), func(o outcome) string {
		return unless(strings.Contains(o.Error, message), "the error is %q, which lacks %q", o.Error, message)
	})
	outputs := literal(m.Get("outputs"), nil)
	add(m.Get("outputs"), func(o outcome) string { return differ("outputs", outputs, o.outputs()) })
	for _, entry := range m.Get("steps").Entries() {
		want := entry.Value.OneOf(plan.Succeeded, plan.Skipped, plan.Failed, plan.Undone, plan.Pending, plan.Waiting, plan.Unknown)
		add(entry.Key, func(o outcome) string {
			statuses := o.statuses()
			got, ok := statuses[entry.Name]
			return cmp.Or(unless(ok, "the run has no step %q%s", entry.Name, value.Suggest(entry.Name, slices.Sorted(maps.Keys(statuses)))),
				unless(got == want, "step %s is %s, not %s", entry.Name, got, want))
		})
	}
	anyOrder, calls, writes := m.Get("any_order").Bool(), each(m.Get("calls"), p.expectedCall), each(m.Get("writes"), p.expectedCall)
	add(m.Get("calls"), func(o outcome) string { return callsDiffer("call", calls, slices.Clone(o.calls), anyOrder) })
	add(m.Get("writes"), func(o outcome) string {
		return callsDiffer("write", writes, slices.DeleteFunc(slices.Clone(o.calls), func(c call) bool { return !plan.Writes(c.effect) }), anyOrder)
	})
	for _, entry := range m.Get("counts").Entries() {
		p.tool(entry.Key, entry.Name)
		want := entry.Value.Int(0, math.MaxInt32, 0)
		add(entry.Key, func(o outcome) string {
			got := len(slices.DeleteFunc(slices.Clone(o.calls), func(c call) bool { return c.tool != entry.Name }))
			return unless(got == want, "%s was called %d times, not %d", entry.Name, got, want)
		})
	}
	for _, n := range m.Get("check").OneOrMore() {
		condition := n.Condition()
		add(n, func(o outcome) string {
			holds, _, err := condition.Holds(o.vars())
			return cmp.Or(unless(err == nil, "%v", err), unless(holds, "this does not hold: %s", condition))
		})
	}
	return e
}

func unless(holds bool, format string, args ...any) string {
	if holds {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (p parser) expectedCall(n source.Node) callPattern {
	if n.IsMap() {
		c, _ := p.pattern(n.Map("a call", "call", "with", "profile"))
		return c
	}
	p.tool(n, n.Name())
	return callPattern{tool: n.Name()}
}

func statusDiffers(want string, o outcome) string {
	why := o.Error
	for _, w := range o.Waits {
		why += fmt.Sprintf("%s at step %s; ", w.Kind, w.Step)
	}
	return strings.TrimRight(unless(o.Status == want, "the status is %s, not %s: %s", o.Status, want, why), ":; ")
}

func callsDiffer(noun string, want []callPattern, got []call, anyOrder bool) string {
	if anyOrder {
		// The more a pattern says, the sooner it picks, so a bare name does not take its call.
		want = slices.Clone(want)
		slices.SortStableFunc(want, func(a, b callPattern) int { return len(b.args) - len(a.args) })
	}
	for i, p := range want {
		at, wanted := slices.IndexFunc(got, p.fits), strings.TrimSuffix(call{tool: p.tool, args: p.args}.String(), " {}")
		if p.profile != "" {
			wanted += " with profile " + p.profile
		}
		switch {
		case at < 0 && (anyOrder || len(got) == 0):
			return fmt.Sprintf("this %s was not made: %s", noun, wanted)
		case at != 0 && !anyOrder:
			return fmt.Sprintf("%s %d is %s, not %s", noun, i+1, got[0], wanted)
		}
		got = slices.Delete(got, at, at+1)
	}
	if len(got) > 0 {
		return fmt.Sprintf("this %s was not expected: %s", noun, got[0])
	}
	return ""
}

func (o outcome) outputs() any {
	outputs, _ := api.Value(o.Outputs)
	return outputs
}

func (o outcome) statuses() map[string]any {
	statuses := map[string]any{}
	for _, step := range o.Steps {
		statuses[step.Path] = step.Status
	}
	return statuses
}

func (o outcome) vars() expr.Vars {
	calls := []any{}
	for _, c := range o.calls {
		calls = append(calls, map[string]any{"tool": c.tool, "profile": c.profile, "effect": string(c.effect), "args": c.args})
	}
	return expr.Vars{"calls": calls, "outputs": o.outputs(), "status": o.statuses(), "error": o.Error, "elapsed": o.elapsed}
}

// differ says where a value first departs from the one wanted, or gives "". A map may have more keys than are wanted.
func differ(path string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		if fields, ok := got.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				field, has := fields[key]
				if d := cmp.Or(unless(has, "%s has no %q", path, key), differ(path+"."+key, want[key], field)); d != "" {
					return d
				}
			}
			return ""
		}
	case []any:
		if items, ok := got.([]any); ok && len(items) == len(want) {
			for i := range want {
				if d := differ(fmt.Sprintf("%s[%d]", path, i), want[i], items[i]); d != "" {
					return d
				}
			}
			return ""
		}
	}
	if string(api.JSON(want)) == string(api.JSON(got)) {
		return ""
	}
	return fmt.Sprintf("%s is %s, not %s", path, brief(got), brief(want))
}

func brief(v any) string { return strings.ReplaceAll(model.Trim(string(api.JSON(v)), 300), "\n", " ") }
