package plan

import (
	"fmt"
	"slices"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
)

// MaxItems is the longest list of a foreach, and the most calls that a preview lists.
const MaxItems = playbook.MaxPasses

// Preview is what a run has yet to do that anybody might object to: its
// writes, its child runs, and the reads that policy has something to say about.
type Preview struct {
	Calls []*Call     `json:"calls"`
	Risk  policy.Risk `json:"risk"`
	// Approvals are the approve steps ahead.
	Approvals []Approval `json:"-"`
}

// Approval is an approve step, with its users as far as they are known.
type Approval struct {
	At    *Place
	Users any
	Maybe bool
}

// Outlook is what a preview starts from.
type Outlook struct {
	World
	// Past reports whether a step's call has been made, or can no longer be.
	Past                 func(p *Place) bool
	Judge                policy.Judge
	Env, Profile, Origin string
	Epoch                int
}

// Preview walks the plan without calling anything. Rules may read the risk,
// which is computed from the calls, so the calls are judged last. While more
// may be learnt before the first write, final is false and rules are not told
// a risk that could still fall.
func (p *Plan) Preview(o Outlook, final bool) *Preview {
	w := p.newWalker(o)
	w.inside(p.Top(o.Epoch), 0, chance{times: 1})
	return w.preview(final)
}

// PreviewUndo is Preview for the undo at a place.
func (p *Plan) PreviewUndo(o Outlook, undo *Place) *Preview {
	w := p.newWalker(o)
	w.step(undo, chance{times: 1})
	return w.preview(true)
}

func (p *Plan) newWalker(o Outlook) *walker {
	return &walker{Outlook: o, plan: p, known: map[string]foresight{}, starts: map[string]any{}, undosShown: map[string]bool{}}
}

func (w *walker) preview(final bool) *Preview {
	o := w.Outlook
	var exposure policy.Exposure
	certain := true
	for _, c := range w.calls {
		exposure.Add(c.Effect, c.Reversible(), c.Times, c.Profile, o.Env)
		if c.Fallback != nil {
			exposure.Add(c.Fallback.Effect, c.Fallback.Reversible(), c.Times, c.Fallback.Profile, o.Env)
		}
		certain = certain && c.Times == 1 && !c.Maybe && value.Known(c.args)
	}
	preview := &Preview{Risk: exposure.Risk(o.Origin), Calls: []*Call{}, Approvals: w.approvals}
	if o.Judge.Risk == nil && (final || certain) {
		o.Judge.Risk = &preview.Risk
	}
	for _, u := range w.unjudged {
		u.shown.Ruling = o.Judge.Rule(u.call)
	}
	for _, c := range w.calls {
		if Writes(c.Effect) || c.Denied != "" || len(c.Needs)+len(c.Undecided) > 0 || c.Fallback.writes() {
			preview.Calls = append(preview.Calls, c)
		}
	}
	return preview
}

func (c *Call) writes() bool { return c != nil && Writes(c.Effect) }

// Needs gives what the calls need between them. An undo or a fallback may
// never be made, so it asks for its own decision if and when it comes to that.
func (p *Preview) Needs() (needs policy.Needs) {
	for _, c := range p.Calls {
		needs = needs.With(c.Needs...)
	}
	return needs
}

// Denied gives the first denied call that the run is sure to come to, or nil.
func (p *Preview) Denied() *Call {
	if i := slices.IndexFunc(p.Calls, func(c *Call) bool { return c.Denied != "" && !c.Maybe && c.Times > 0 }); i >= 0 {
		return p.Calls[i]
	}
	return nil
}

// FirstCertainFailure gives the first call that the run is sure to come to and cannot make, or nil.
func (p *Preview) FirstCertainFailure() *Call {
	if i := slices.IndexFunc(p.Calls, func(c *Call) bool { return c.fatal }); i >= 0 {
		return p.Calls[i]
	}
	return nil
}

// NeedsNoGate reports whether policy can have nothing to say about any of the calls.
func (p *Preview) NeedsNoGate() bool {
	return !slices.ContainsFunc(p.Calls, func(c *Call) bool {
		return c.Denied != "" || c.Fault != "" || len(c.Needs)+len(c.Undecided) > 0
	})
}

// Settle encodes every call's arguments.
func (p *Preview) Settle() error {
	for _, c := range p.Calls {
		if err := c.Settle(); err != nil {
			return fmt.Errorf("%s: %w", c.Path, err)
		}
	}
	return nil
}

// walker is a World that adds what can be foreseen to what has happened.
type walker struct {
	Outlook
	plan      *Plan
	known     map[string]foresight
	starts    map[string]any
	calls     []*Call
	approvals []Approval
	unjudged  []unjudged
	passes    int
	// undosShown has the paths of the groups whose undo is shown with a call already.
	undosShown map[string]bool
}

type foresight struct {
	status string
	result any
}

type unjudged struct {
	shown *Call
	call  policy.Call
}

// chance says how surely, and how often at most, a step is reached.
type chance struct {
	maybe bool
	times int
}

func (w *walker) Status(p *Place) string {
	if f, ok := w.known[p.Path]; ok {
		return f.status
	}
	if status := w.World.Status(p); status != Pending {
		return status
	}
	return later
}

func (w *walker) Result(p *Place) any {
	if f, ok := w.known[p.Path]; ok {
		return f.result
	}
	return w.World.Result(p)
}

func (w *walker) Began(p *Place) (int, any, bool) {
	if value, ok := w.starts[p.Path]; ok {
		return 0, value, true
	}
	return w.World.Began(p)
}

// inside walks a block, and reports whether a return in it may have ended the playbook.
func (w *walker) inside(p *Place, block int, c chance) (returns bool) {
	body := c
	body.maybe = c.maybe || p.Join > 0
	results, settled := map[string]any{}, !body.maybe
	for _, n := range p.sorted[block] {
		child := p.Child(n)
		if w.step(child, body) {
			returns, body.maybe = true, true
		}
		if settled = settled && w.Status(child) != later; settled {
			results[n.ID] = w.Result(child)
		}
	}
	if p.Finally != nil {
		w.step(p.Child(p.Finally), c)
	}
	if settled && (p.Kind == playbook.KindGroup || p.Kind == playbook.KindSwitch) {
		w.known[p.Path] = foresight{Succeeded, results}
	}
	return returns && p.Playbook == nil
}

func (w *walker) step(p *Place, c chance) (returns bool) {
	if w.World.Status(p) != Pending {
		return false
	}
	branch, _, began := w.World.Began(p)
	holds, known, err := Holds(w, p, p.If)
	if known = known && err == nil; known && !holds && !began {
		w.known[p.Path] = foresight{status: Skipped}
		return false
	}
	c.maybe = c.maybe || !known

	switch {
	case p.StartsRun():
		if !w.Past(p) {
			w.child(p, c)
		}
	case p.Kind == playbook.KindCall:
		w.call(p, c)
	case p.Kind == playbook.KindApprove:
		w.approvals = append(w.approvals, Approval{p, w.eval(p, p.Approve.Users), c.maybe})
	case p.Kind == playbook.KindSet:
		if known {
			w.known[p.Path] = foresight{Succeeded, w.eval(p, p.Value)}
		}
	case p.Kind == playbook.KindSwitch && !began:
		return w.branches(p, c)
	case p.Pass != nil:
		return w.repeat(p, c, began)
	case p.Playbook != nil && !began:
		w.starts[p.Path] = value.Unknown{}
		if given, ok := w.eval(p, p.Value).(map[string]any); ok || p.Value == nil {
			if inputs, err := p.Playbook.Inputs.Bind(given); err == nil {
				w.starts[p.Path] = inputs
			}
		}
		return w.inside(p, 0, c)
	case len(p.Blocks) > 0 && branch >= 0:
		return w.inside(p, branch, c)
	}
	return p.Kind == playbook.KindReturn
}

// eval leaves a fault for the run itself to meet.
func (w *walker) eval(p *Place, t *expr.Template) any {
	val, err := Eval(w, p, t)
	if err != nil {
		return value.Unknown{}
	}
	return val
}

func (w *walker) branches(p *Place, c chance) (returns bool) {
	for i, b := range p.Step.Blocks {
		holds, known, err := Holds(w, p, b.When)
		if known = known && err == nil; known && !holds {
			continue
		}
		c.maybe = c.maybe || !known
		// Branches may share ids, so one must not see what another foresaw.
		for _, child := range p.Children(i) {
			delete(w.known, child.Path)
		}
		if returns = w.inside(p, i, c) || returns; known {
			break
		}
	}
	return returns
}

func (w *walker) repeat(p *Place, c chance, began bool) (returns bool) {
	count, rest := 0, c
	if p.Kind == playbook.KindLoop {
		for ; ; count++ {
			if _, _, ok := w.World.Began(p.PassAt(count)); !ok {
				break
			}
		}
		rest.times = min(MaxItems, c.times*(p.Loop.Max-count))
		rest.maybe = c.maybe || count > 0
	} else {
		if !began {
			w.starts[p.Path] = w.eval(p, p.Value)
		}
		_, value, _ := w.Began(p)
		list, ok := value.([]any)
		if rest.times = 0; ok && w.passes+len(list) <= MaxItems {
			count, rest.times = len(list), -1
			w.passes += count
		}
	}
	for i := range count {
		if pass := p.PassAt(i); w.World.Status(pass) == Pending && w.inside(pass, 0, c) {
			returns, c.maybe = true, true
		}
	}
	if rest.times >= 0 && (p.Loop == nil || count < p.Loop.Max) {
		returns = w.inside(p.PassAt(AnyPass), 0, rest) || returns
	}
	return returns
}

func (w *walker) call(p *Place, c chance) {
	if w.Past(p) {
		return
	}
	own := w.describe(p.Site(RoleCall, nil), c)
	own.Fallback = w.describe(p.Site(RoleFallback, nil), c)
	w.addUndo(own, p, RoleCall, c)
	if own.Fallback != nil {
		w.addUndo(own.Fallback, p, RoleFallback, c)
	}
	for _, shown := range []*Call{w.describe(p.Site(RolePrecondition, nil), c), own, w.describe(p.Site(RoleVerify, value.Unknown{}), c)} {
		if shown != nil {
			w.calls = append(w.calls, shown)
		}
	}
}

// addUndo shows, with a call, how it would be reversed.
func (w *walker) addUndo(shown *Call, p *Place, role Role, c chance) {
	if outer := p.ReversedAsPartOf(); outer != nil && Writes(shown.Effect) {
		p, role = outer, RoleCall
		if outer.Undo != nil {
			shown.UndoneWith = outer.Path
			if w.undosShown[outer.Path] {
				return
			}
			w.undosShown[outer.Path] = true
		}
	}
	_, shown.UndoNone = p.UndoOf(role)
	undo := p.UndoAt(role, value.Unknown{})
	if undo == nil {
		return
	}
	shown.UndoAfterError = undo.AfterError
	if undo.Kind == playbook.KindCall {
		shown.Undo = w.describe(undo.Site(RoleCall, nil), c)
		return
	}
	calls, approvals := w.calls, w.approvals
	w.calls = nil
	w.step(undo, c)
	shown.UndoSteps = slices.DeleteFunc(w.calls, func(c *Call) bool { return !c.writes() && !c.Fallback.writes() })
	w.calls, w.approvals = calls, approvals
}

func (w *walker) describe(s Site, c chance) *Call {
	if s.Call == nil {
		return nil
	}
	call, err := w.plan.Resolve(w, s, w.Profile)
	if err != nil {
		call.Args = map[string]any{}
		for name := range s.With.Fields() {
			call.Args[name] = value.Unknown{}
		}
	}
	effect, _ := call.Tool.EffectOf(call.Args)
	shown := w.plan.Describe(s, call, policy.Ruling{Effect: effect})
	shown.Maybe, shown.Times = c.maybe, c.times
	if err != nil {
		shown.fatal = !c.maybe && c.times > 0 && s.Role == RoleCall && !s.At.tolerated()
		shown.Fault = "its arguments cannot be computed: " + err.Error()
	}
	w.unjudged = append(w.unjudged, unjudged{shown, call})
	return shown
}

// tolerated reports whether the run might go on after the step has failed.
func (p *Place) tolerated() bool {
	for ; p != nil; p = p.Outer {
		if p.Continue || p.Fallback != nil || p.Kind == KindFinally || p.Reverses != nil || p.Foreach != nil && p.Foreach.MaxFailures != nil {
			return true
		}
	}
	return false
}

func (w *walker) child(p *Place, c chance) {
	shown := w.plan.DescribeRun(p, w.eval(p, p.Value))
	shown.Maybe, shown.Times = c.maybe, c.times
	w.calls = append(w.calls, shown)
}

// DescribeRun shows the start of a child run, with its goal or inputs. The
// child has gates of its own, so its effect here is only a mark for the risk.
func (p *Plan) DescribeRun(at *Place, value any) *Call {
	shown := &Call{Path: at.Path, Role: RoleRun, Tool: string(at.Kind) + " " + at.Name, Times: 1, args: map[string]any{"with": value}}
	shown.Effect = catalog.Write
	if p.TaintOf(at.Node, at.Value).Sensitive || p.inputs.Sensitive {
		shown.Sensitive = []string{"with"}
	}
	return shown
}
