package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/lang/policy"
	"writ/shared/service/trigger"
)

// outline is what a playbook can do, with all that it inlines.
type outline struct {
	*playbook.Playbook
	risk   *policy.Risk
	writes []write
	// reads has what each read and each set is given, by its label. Writes may be made from them.
	reads map[string]write
	// approvals are its approve steps, and needs what policy asks of a run that a person names.
	approvals, needs []string
	triggers         map[string]expr.Pos
}

// write is a call that may write, or a step that starts another run.
type write struct {
	pos expr.Pos
	// what tells writes apart, whatever their steps are called.
	what, step, args string
	// guards are the approvals, conditions and checks around it, and its means of repair.
	guards []string
	// resent says on which errors it is sent again.
	resent string
}

func outlineOf(c *catalog.Catalog, name, env string) outline {
	pb, err := c.Playbook(name)
	if err != nil {
		return outline{}
	}
	p, err := plan.Build(c, pb, plan.Taint{})
	if err != nil {
		return outline{}
	}
	o := outline{Playbook: pb, triggers: map[string]expr.Pos{}, reads: map[string]write{}}
	for _, n := range p.Nodes {
		if o.writes = append(o.writes, writesOf(c, n)...); n.Approve != nil {
			o.approvals = append(o.approvals, approval(n))
		}
		if n.Call != nil && !p.MayWrite(n) {
			o.reads[n.Label()] = write{pos: n.Pos, args: n.Summary() + " " + n.Call.With.String()}
		} else if n.Kind == playbook.KindSet || n.Kind == playbook.KindAsk {
			o.reads[n.Label()] = write{pos: n.Pos, args: n.Value.String()}
		}
	}
	if pb.Status != "draft" {
		for _, t := range trigger.Of(pb) {
			o.triggers[fmt.Sprintf("%s trigger (%s) as %s%s%s", t.Kind, t.When(), t.Principal().Person, clause(" on profile ", t.Profile), clause(" with ", t.With.String()))] = t.Pos
		}
	}
	o.risk, o.needs = foresee(p, env)
	return o
}

func clause(words, text string) string {
	if text == "" {
		return ""
	}
	return words + text
}

func writesOf(c *catalog.Catalog, n *plan.Node) (writes []write) {
	if n.StartsRun() {
		return []write{{pos: n.Pos, what: fmt.Sprintf("start of %s %s", n.Kind, n.Name), step: n.ID, args: n.Value.String(), guards: guards(n)}}
	}
	for _, role := range plan.Roles {
		call := n.CallAs(role)
		if call == nil {
			continue
		}
		tool, err := c.Tool(call.Server, call.Tool)
		if err != nil || tool.Effect == catalog.Read && tool.EffectBy == nil || role == plan.RoleVerify || role == plan.RolePrecondition {
			continue
		}
		w := write{pos: call.Pos, step: n.ID, args: call.With.String(), resent: call.Retry.When.String()}
		if n.InUndo() {
			role = plan.RoleUndo
		}
		if n.Reverses != nil {
			w.step = n.Reverses.ID
		} else {
			w.guards = guards(n)
		}
		w.what = fmt.Sprintf("%s of %s.%s%s", role, call.Server, call.Tool, clause(" on profile ", call.Profile))
		if n.AfterError {
			w.what += ", also after an error"
		}
		for at := n; at != nil; at = at.Parent {
			if at.Kind == playbook.KindForeach || at.Parent != nil && at.Playbook != nil {
				w.args += clause(" for ", at.Value.String())
			}
		}
		writes = append(writes, w)
	}
	return writes
}

func approval(n *plan.Node) string {
	a := n.Approve
	who := strings.TrimSpace(clause("group ", a.Group) + " " + a.Users.String())
	return fmt.Sprintf("approval by %d of %s", a.Count, cmp.Or(who, "group "+policy.Approvers))
}

func guards(n *plan.Node) (all []string) {
	for _, role := range []plan.Role{plan.RolePrecondition, plan.RoleVerify} {
		if call := n.CallAs(role); call != nil {
			all = append(all, string(role)+clause(" that ", call.Expect.String()))
		}
	}
	if n.FallbackUndo != nil {
		all = append(all, "fallback's undo")
	}
	for ; n.Parent != nil; n = n.Parent {
		if n.Undo != nil {
			all = append(all, "undo")
		}
		if n.If != nil {
			all = append(all, "condition "+n.If.String())
		}
		for i, block := range n.Parent.Blocks {
			if at := slices.Index(block, n); at >= 0 {
				all = append(all, earlier(block, at, map[int]bool{})...)
				if n.Parent.Kind == playbook.KindSwitch && n.Parent.Step.Blocks[i].When != nil {
					all = append(all, "condition "+n.Parent.Step.Blocks[i].When.String())
				}
			}
		}
	}
	return all
}

// earlier lists the hurdles among the steps that one waits for.
func earlier(block []*plan.Node, at int, seen map[int]bool) (all []string) {
	for _, i := range block[at].After {
		if !seen[i] {
			seen[i] = true
			all = slices.Concat(all, hurdles(block[i], ""), earlier(block, i, seen))
		}
	}
	return all
}

// hurdles lists the approvals and checks in a step. One whose failure is passed over is none.
func hurdles(n *plan.Node, when string) (all []string) {
	when += clause(" if ", n.If.String())
	switch {
	case n.Continue || n.Join > 0:
		return nil
	case n.Approve != nil:
		return []string{approval(n) + when}
	case n.Kind == playbook.KindCheck:
		return []string{"check that " + n.Value.String() + when}
	case n.Pass != nil:
		return hurdles(n.Pass, when+" in each pass")
	}
	for i, block := range n.Blocks {
		branch := when
		if n.Kind == playbook.KindSwitch {
			branch += " if " + cmp.Or(n.Step.Blocks[i].When.String(), "no other branch holds")
		}
		for _, inner := range block {
			all = append(all, hurdles(inner, branch)...)
		}
	}
	return all
}

func (c *comparison) playbooks() {
	all := slices.Concat(c.before.PlaybookNames(), c.after.PlaybookNames())
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		before, after, found := outlineOf(c.before, name, c.env), outlineOf(c.after, name, c.env), len(c.Findings)
		pb := cmp.Or(after.Playbook, before.Playbook)
		if pb == nil {
			continue
		}
		s := c.about("playbook", name, expr.Pos{File: pb.File, Line: 1, Column: 1})
		if after.Playbook == nil {
			s.add(false, "is removed")
		} else {
			s.playbook(before, after)
		}
		if len(c.Findings) > found || level(before.risk) != level(after.risk) {
			c.Risks = append(c.Risks, Risk{name, before.risk, after.risk})
		}
	}
}

func (s subject) playbook(before, after outline) {
	s.writes(before.writes, after.writes)
	for _, name := range names(before.triggers, after.triggers) {
		pos, has := after.triggers[name]
		if _, had := before.triggers[name]; !had {
			s.at(pos).add(true, "new %s", name)
		} else if !has {
			s.add(false, "loses its %s", name)
		}
	}
	if before.Playbook == nil {
		s.add(false, "is new%s", clause(", and needs ", list(slices.Concat(after.approvals, after.needs))))
		return
	}
	for _, label := range names(before.reads, after.reads) {
		if was, is := before.reads[label].args, after.reads[label]; was != "" && is.args != "" && was != is.args && len(after.writes) > 0 {
			s.at(is.pos).add(true, "step %s, which writes may depend on, is now %s", label, is.args)
		}
	}
	for _, gate := range slices.Concat(without(before.approvals, after.approvals), without(before.needs, after.needs)) {
		s.add(true, "removed gate: %s", gate)
	}
	for _, gate := range slices.Concat(without(after.approvals, before.approvals), without(after.needs, before.needs)) {
		s.add(false, "new gate: %s", gate)
	}
	if before.Lock != nil && (after.Lock == nil || after.Lock.Key.String() != before.Lock.Key.String()) {
		s.add(true, "no longer takes the lock %s", before.Lock.Key)
	}
	if after.StopOnFailure && !before.StopOnFailure {
		s.add(true, "no longer undoes its writes when it fails")
	}
	for _, in := range after.Inputs {
		if i := slices.IndexFunc(before.Inputs, func(old *playbook.Input) bool { return old.Name == in.Name }); i >= 0 {
			if old := before.Inputs[i]; old.Sensitive && !in.Sensitive {
				s.at(in.Pos).add(true, "input %s is no longer sensitive", in.Name)
			} else if was, is := constraints(old), constraints(in); was != is && len(after.writes) > 0 && !in.Sensitive {
				s.at(in.Pos).add(true, "input %s was %s, and is %s", in.Name, was, is)
			}
		}
	}
}

func constraints(in *playbook.Input) string {
	kept := map[string]any{}
	for key, value := range in.Schema {
		if key != "description" && key != "title" && key != "examples" {
			kept[key] = value
		}
	}
	return value.Text(kept)
}

// writes pairs each write with its likeliest old self, so that renaming or moving a step says nothing.
func (s subject) writes(before, after []write) {
	before, olds := slices.Clone(before), make([]*write, len(after))
	for _, same := range []func(a, b write) bool{
		func(a, b write) bool { return a.args == b.args && a.step == b.step },
		func(a, b write) bool { return a.args == b.args },
		func(a, b write) bool { return a.step == b.step },
	} {
		for i, w := range after {
			if at := slices.IndexFunc(before, func(old write) bool { return old.what == w.what && same(old, w) }); at >= 0 && olds[i] == nil {
				olds[i], before = new(before[at]), slices.Delete(before, at, at+1)
			}
		}
	}
	for i, w := range after {
		old, s := olds[i], s.at(w.pos)
		if old == nil {
			s.add(true, "new write in step %s: %s", w.step, w.what)
			continue
		}
		if old.args != w.args {
			s.add(true, "step %s: the %s has other arguments: %s", w.step, w.what, w.args)
		}
		if lost := without(old.guards, w.guards); len(lost) > 0 {
			s.add(true, "step %s: the %s loses its %s", w.step, w.what, strings.Join(lost, ", and its "))
		}
		if w.resent != "" && w.resent != old.resent {
			s.add(true, "step %s: the %s is sent again when %s", w.step, w.what, w.resent)
		}
	}
	for _, old := range before {
		s.add(false, "step %s no longer has its %s", old.step, old.what)
	}
}
