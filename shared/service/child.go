package service

import (
	"cmp"
	"context"
	"fmt"

	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/service/api"
)

// StartChild implements executor.Children. The child is requested by its
// parent's requester, and inherits what they agreed to and what was chosen for them.
func (s *Service) StartChild(ctx context.Context, t plan.Task) error {
	parent, err := s.Store.Open(ctx, t.At.Run)
	if err != nil {
		return err
	}
	p, err := parent.Plan.At(t.Node, t.At.Scope, t.At.Epoch)
	if err != nil {
		return err
	}
	snapshot := parent.Read(ctx, t.At.Epoch)
	entry := snapshot.Get(run.Key(p.Path, run.KindChild, p.Epoch))
	val := snapshot.Data(entry).Value
	if entry == nil || snapshot.Err() != nil {
		return cmp.Or(snapshot.Err(), fmt.Errorf("step %s of run %s has recorded no child", p.Path, parent.ID))
	}
	h := parent.Header
	if h.Depth >= parent.Settings.Limits.Depth {
		return run.Refuse(run.ErrInvalid, "child runs may be nested %d deep, and this would be deeper", parent.Settings.Limits.Depth)
	}
	c, err := s.identify(ctx, parent.Requester)
	if err != nil {
		return err
	}
	o := order{id: entry.Child, catalog: parent.Catalog, header: run.Header{
		Trigger: h.Trigger, Origin: h.Origin, Chosen: h.Chosen, Parent: parent.ID, Depth: h.Depth + 1, Askers: snapshot.Askers()[1:], Fingerprint: "child",
		Taint: parent.Plan.TaintOf(p.Node, p.Value).With(h.Taint),
	}}
	o.Profile, o.header.Taint.Model = h.Profile, false
	if p.Detach {
		root := h.Grant()
		o.Playbook, o.header.Root = p.Name, &root
		o.Inputs, _ = val.(map[string]any)
		// The child is the requester's, so it cannot carry the consent of somebody who resumed.
		if opener := snapshot.Opener(); opener.By.Identity == parent.Requester.Identity {
			o.Consent = api.Consent{Yes: opener.Yes, BreakGlass: opener.BreakGlass}
		}
	} else {
		// Nobody can have confirmed a plan that has yet to be written.
		o.Agent, o.Request = p.Name, value.Text(val)
	}
	_, err = s.start(ctx, c, o)
	return err
}
