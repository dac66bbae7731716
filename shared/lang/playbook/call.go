package playbook

import (
	"slices"
	"strings"
	"time"

	"writ/shared/lang/playbook/source"
)

var callKeys = []string{"call", "with", "expect", "retry", "timeout", "profile"}

func (p *parser) calls(s *Step, m source.Map) {
	s.Call = p.call(m, s.Timeout)
	side := func(key string, extra ...string) (*Call, source.Map) {
		inner := m.Get(key).Map(key, slices.Concat(callKeys, extra)...)
		if !inner.IsMap() && !inner.IsNull() {
			return nil, inner
		}
		call := p.call(inner, inner.Get("timeout").Duration(s.Timeout))
		// An undo on another target than its write would undo nothing.
		if !inner.Has("profile") {
			call.Profile, call.ProfilePos = s.Call.Profile, s.Call.ProfilePos
		}
		return call, inner
	}
	var keys source.Map
	s.Precondition, keys = side("precondition")
	keys.Need("expect")
	if s.Verify, keys = side("verify", "within", "every"); s.Verify != nil {
		keys.Need("expect")
		s.Verify.Within, s.Verify.Every = keys.Get("within").Duration(0), keys.Get("every").Duration(5*time.Second)
		if keys.Has("every") && !keys.Has("within") {
			keys.Key("every").Errorf(`a verify looks once unless it has "within"`)
		}
	}
	if s.UndoNone = m.Get("undo").Is("none"); !s.UndoNone {
		s.Undo, _ = side("undo")
	}
	s.Fallback, _ = side("fallback")
}

func (p *parser) call(m source.Map, timeout time.Duration) *Call {
	target := m.Need("call")
	call := &Call{
		Pos:        target.Pos(),
		Profile:    m.Get("profile").Name(),
		ProfilePos: m.Get("profile").Pos(),
		Expect:     m.Get("expect").Condition(),
		Timeout:    timeout,
		Retry:      readRetry(m.Get("retry")),
	}
	name := target.Name()
	if server, tool, _ := strings.Cut(name, "."); server != "" && tool != "" {
		call.Server, call.Tool = server, tool
	} else if name != "" {
		target.Errorf("a call names SERVER.TOOL, such as fleet.describe, not %q", name)
	}
	call.With = m.Get("with").MapTemplate(p.types.ArgumentsType(call.Server, call.Tool))
	return call
}

// MaxAttempts is the most attempts that a retry may ask for.
const MaxAttempts = 100

func readRetry(n source.Node) Retry {
	if !n.IsMap() {
		return Retry{Attempts: n.Int(1, MaxAttempts, 1), Delay: time.Second, MaxDelay: time.Minute}
	}
	m := n.Map("retry", "attempts", "delay", "max_delay", "when")
	r := Retry{
		Attempts: m.Get("attempts").Int(1, MaxAttempts, 3),
		Delay:    m.Get("delay").Duration(time.Second),
		When:     m.Get("when").Condition(),
	}
	r.MaxDelay = m.Get("max_delay").Duration(max(time.Minute, r.Delay))
	if m.Has("delay") && r.MaxDelay < r.Delay {
		m.Get("max_delay").Errorf("max_delay is shorter than delay")
	}
	r.Delay = min(r.Delay, r.MaxDelay)
	return r
}

// Calls lists the step's calls, in whichever roles it has them.
func (s *Step) Calls() []*Call {
	all := []*Call{s.Precondition, s.Call, s.Fallback, s.Verify, s.Undo}
	return slices.DeleteFunc(all, func(c *Call) bool { return c == nil })
}
