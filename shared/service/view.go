package service

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/policy"
	"writ/shared/service/api"
)

// viewer shows one reading of a run, masking what is sensitive.
type viewer struct {
	*run.Snapshot
	end     *run.Entry
	expired bool
	waits   map[string]run.Wait // by step
	steps   []api.Step
	// passes, unless it is zero, is how many passes of a loop are listed whatever their status.
	passes int
}

// newViewer reads the waits before any step's entries, so that the entries explain every wait.
func newViewer(s *run.Snapshot, whole bool) (*viewer, []run.Wait) {
	v := &viewer{Snapshot: s, end: s.Ended(), expired: s.Get(run.Key("", run.KindExpired)) != nil, steps: []api.Step{}}
	var waits []run.Wait
	if v.end == nil {
		var err error
		waits, err = s.DeepWaits(s.Ctx, s.ID)
		s.Fail(err)
		s.Refresh()
	}
	if whole {
		s.Whole()
	}
	if v.end = s.Ended(); v.end != nil {
		return v, nil
	}
	v.waits = map[string]run.Wait{}
	for _, w := range waits {
		if path, _, _ := strings.Cut(w.Path, ":"); w.Run == s.ID {
			v.waits[path] = w
		}
	}
	return v, waits
}

func (v *viewer) data(e *run.Entry) run.Data {
	if v.expired {
		return run.Data{}
	}
	return v.Data(e)
}

func (s *Service) view(c *caller, snapshot *run.Snapshot, passes int) (*api.Run, error) {
	v, waits := newViewer(snapshot, true)
	v.passes = passes
	h := v.Header
	out := &api.Run{
		Summary: v.Summary(v.end), Env: h.Env, Origin: h.Origin, Dry: h.Dry, Expired: v.expired, Can: v.can(),
		Plan:   api.Plan{Digest: h.Plan, Risk: v.Risk(), Catalog: h.Catalog, Commit: h.Commit},
		Inputs: api.JSON(nil), Outputs: api.JSON(nil),
	}
	if v.URL != "" || v.Settings.URL != "" {
		out.Link = v.Link(v.Settings, v.ID)
	}
	if v.end == nil {
		out.Usage, out.Abandoned = run.Used(v.Entries()), v.Abandoned(v.ID)
	}
	if v.Plan != nil {
		v.walkInside(v.Plan.Top(v.Epoch), 0, v.end == nil)
	}
	out.Steps = v.steps
	if v.Plan != nil && !v.expired {
		v.values(out)
	}
	for _, w := range waits {
		if err := s.showWait(c, v, w, out); err != nil {
			return nil, err
		}
	}
	if len(waits) > 0 {
		out.Status = run.Waiting
	}
	if len(out.Gates) > 0 {
		out.Gate = out.Gates[max(0, slices.IndexFunc(out.Gates, func(g *api.Gate) bool { return g.Yours }))]
	}
	return out, v.Err()
}

func (v *viewer) can() (can []string) {
	if v.end == nil && v.Get(run.Key("", run.KindClose, v.Epoch)) == nil {
		return []string{"cancel"}
	}
	if v.end == nil || v.expired || v.Header.Dry {
		return nil
	}
	if v.Resumable() == nil {
		can = append(can, "resume")
	}
	if v.Revertible() == nil {
		can = append(can, "rollback")
	}
	return can
}

func (v *viewer) values(out *api.Run) {
	given, _ := v.Data(v.Start()).Value.(map[string]any)
	inputs := maps.Clone(given)
	for name := range inputs {
		if v.Plan.InputTaint(name).Sensitive {
			inputs[name] = plan.Masked
		}
	}
	out.Inputs = api.JSON(inputs)
	if origins := v.Start().Origins(); !v.Header.Taint.Sensitive {
		if out.Request, out.Explanation = origins.Request, origins.Explanation; v.Header.Target.Agent != "" {
			out.Plan.Source = origins.Source
		}
	}
	if first := run.Key("", run.KindGate, 0); v.Get(run.DecisionKey(first)) != nil {
		out.Plan.Calls = redact(v.Shown(v.Get(first)).Calls)
	}
	if v.end == nil {
		return
	}

	d, root := v.Data(v.end), v.Plan.Top(v.Epoch)
	if out.Error = d.Error; v.end.Status == run.Succeeded {
		out.Error, out.Note = "", d.Error
	}
	outputs := d.Value
	if fields, ok := outputs.(map[string]any); ok && v.end.Reason != run.Returned {
		outputs = v.Plan.Mask(root.Inside().Node, root.Playbook.Outputs, fields, false)
	} else if outputs != nil && (root.Taint.Sensitive || v.Header.Taint.Sensitive) {
		outputs = plan.Masked
	}
	out.Outputs = api.JSON(outputs)
	if d.Args != nil {
		var preview plan.Preview
		v.Fail(json.Unmarshal(api.JSON(d.Args), &preview))
		out.Plan.Risk, out.Plan.Calls = preview.Risk, redact(preview.Calls)
	}
}

func redact(calls []*plan.Call) []*plan.Call {
	shown := make([]*plan.Call, len(calls))
	for i, c := range calls {
		shown[i] = c.Redacted()
	}
	return shown
}

func (s *Service) showWait(c *caller, v *viewer, w run.Wait, out *api.Run) error {
	shown := api.Wait{Run: w.Run, Kind: w.Kind, Step: w.Path, Until: w.Until, NeedsPerson: w.NeedsPerson()}
	if w.Run != v.ID {
		child, err := s.Store.Open(v.Ctx, w.Run)
		if err != nil {
			return err
		}
		if v = (&viewer{Snapshot: child.Latest(v.Ctx)}); !c.may(catalog.ActRead, child.Header.Grant()) {
			out.Waits = append(out.Waits, shown)
			return nil
		}
	}
	switch entry := v.Get(w.On); {
	case entry == nil:
		shown.On, shown.Abandoned = w.On, (w.Kind == run.WaitLock || w.Kind == run.WaitChild) && v.Abandoned(w.On)
	case w.Kind == run.WaitGate:
		if slices.ContainsFunc(out.Gates, func(g *api.Gate) bool { return g.Digest == entry.Gate.Digest }) {
			return nil
		}
		out.Gates = append(out.Gates, v.gate(c, entry))
	default:
		path, role, _ := strings.Cut(w.Path, ":")
		attempts := v.attempts(v.Find(path), plan.Role(role))
		last := attempts[len(attempts)-1]
		shown.Tool, shown.Args, shown.Message = last.Tool, last.Args, last.Error
		if question, ok := v.Data(v.Get(entry.From)).Value.(map[string]any); ok && w.Kind == run.WaitInput {
			shown.Schema = api.JSON(question["schema"])
		}
	}
	out.Waits = append(out.Waits, shown)
	return v.Err()
}

func (v *viewer) gate(c *caller, e *run.Entry) *api.Gate {
	shown := v.Shown(e)
	g := &api.Gate{
		Digest: e.Gate.Digest, Run: v.ID, Step: e.Step, Message: shown.Message, Risk: e.Gate.Risk, Expires: e.Gate.Expires,
		Calls: redact(shown.Calls), Form: shown.Form,
	}
	votes, unmet := v.Votes(e)
	voted := false
	for _, vote := range votes {
		g.Votes, voted = append(g.Votes, api.Vote{By: vote.By.Name(), At: vote.At, Reason: vote.Reason}), voted || vote.By.Same(c.Principal)
	}
	for _, n := range e.Gate.Needs {
		met := !unmet.Include(policy.Needs{n})
		g.Needs = append(g.Needs, api.Need{Need: n, Text: n.String(), Met: met})
		g.Yours = g.Yours || !met && !voted && n.Admits(c.Principal, v.Askers()) && c.permitVote(v.Snapshot, "") == nil
	}
	if filled, ok := v.Data(v.Get(run.FormKey(e.Key))).Value.(map[string]any); ok {
		filled = maps.Clone(filled)
		for _, field := range shown.Form {
			if field.Sensitive {
				filled[field.Name] = plan.Masked
			}
		}
		g.Filled = api.JSON(filled)
	}
	return g
}
