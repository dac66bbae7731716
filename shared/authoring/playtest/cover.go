package playtest

import (
	"context"
	"slices"

	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
	"writ/shared/service/api"
)

// Gap is a step, or its undo or fallback, that no test reached.
type Gap struct {
	expr.Pos
	Playbook string `json:"playbook"`
	Step     string `json:"step"`
}

// coverage holds the playbooks, steps and calls that have run.
type coverage map[any]bool

func (c coverage) add(ctx context.Context, runs *run.Runs, shown *api.Run) error {
	r, err := runs.Open(ctx, shown.ID)
	if err != nil {
		return err
	}
	s := r.Latest(ctx)
	c[r.Plan.Root.Playbook] = true
	for _, step := range shown.Steps {
		p := s.Find(step.Path)
		if p == nil || step.Status == plan.Pending || step.Status == plan.Skipped && step.StartedAt.IsZero() {
			continue
		}
		c[p.Step], c[p.Playbook] = true, true
		if p.Fallback != nil && s.Outcomes(plan.SitePath(p.Path, plan.RoleFallback)) > 0 {
			c[p.Fallback] = true
		}
		for _, role := range []plan.Role{plan.RoleCall, plan.RoleFallback} {
			if undo := p.UndoAt(role, nil); undo != nil && s.Began(undo) != nil {
				c[undo.Step] = true
			}
		}
	}
	return s.Err()
}

// gaps looks at the playbooks that are named, or at all of them.
func (c coverage) gaps(all *catalog.Catalog, names []string) (gaps []Gap, untested []string) {
	gaps, untested = []Gap{}, []string{}
	for _, name := range all.PlaybookNames() {
		pb := all.Partial(name)
		switch {
		case len(names) > 0 && !slices.Contains(names, name):
		case !c[pb]:
			untested = append(untested, name)
		default:
			pb.Walk(func(s *playbook.Step) {
				if s.IsUndo {
					return
				}
				if !c[s] {
					gaps = append(gaps, Gap{s.Pos, name, s.ID})
					return
				}
				if s.Undo != nil && !c[s.Undo] {
					gaps = append(gaps, Gap{s.Undo.Pos, name, s.ID + ":undo"})
				}
				if s.FallbackUndo != nil && !c[s.FallbackUndo] {
					gaps = append(gaps, Gap{s.FallbackUndo.Pos, name, s.ID + ":fallback:undo"})
				}
				if s.Fallback != nil && !c[s.Fallback] {
					gaps = append(gaps, Gap{s.Fallback.Pos, name, s.ID + ":fallback"})
				}
			})
		}
	}
	return gaps, untested
}
