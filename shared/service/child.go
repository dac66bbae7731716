package service

import (
	"cmp"
	"context"
	"fmt"

	"writ/shared/base/value"
	"writ/shared/engine/entry"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
	"writ/shared/service/api"
	"writ/shared/service/authorisation"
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
	read := parent.Read(ctx, t.At.Epoch)
	key := entry.ChildKey(p.Path, p.Epoch)
	child, given := run.Get[*entry.Child](read, key), read.DataAt(key).Value
	if child == nil || read.Err() != nil {
		return cmp.Or(read.Err(), fmt.Errorf("step %s of run %s has recorded no child", p.Path, parent.ID))
	}
	h := parent.Header
	if h.Depth >= parent.Settings.Limits.Depth {
		return run.Refuse(run.ErrInvalid, "child runs may be nested %d deep, and this would be deeper", parent.Settings.Limits.Depth)
	}
	c, err := authorisation.Identify(ctx, s.Store, parent.Requester)
	if err != nil {
		return err
	}
	o := order{id: child.Run, catalog: parent.Catalog, header: entry.Header{
		Trigger: h.Trigger, Origin: h.Origin, NeedsConfirmation: h.NeedsConfirmation, Parent: parent.ID, Depth: h.Depth + 1, Askers: read.Askers()[1:], Fingerprint: "child",
		Taint: parent.Plan.TaintOf(p.Node, p.Value).With(h.Taint),
	}}
	o.Profile, o.header.Taint.Model = h.Profile, false
	if p.Detach {
		root := h.Grant()
		o.Playbook, o.header.Root = p.Name, &root
		o.Inputs, _ = given.(map[string]any)
		// The child is the requester's, so it cannot carry the consent of somebody who resumed.
		if opener := read.Opener(); opener.By.Identity == parent.Requester.Identity {
			o.Consent = api.Consent{Yes: opener.Yes, BreakGlass: opener.BreakGlass}
		}
	} else {
		// Nobody can have confirmed a plan that has yet to be written.
		o.Agent, o.Request = p.Name, value.Text(given)
	}
	_, err = s.start(ctx, c, o)
	return err
}
