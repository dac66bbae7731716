package check

import (
	"slices"
	"strings"

	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// size is what inlining a playbook comes to.
type size struct {
	steps int // it stops counting just past the limit
	loops int
	// startsRun is set if any of its steps starts a child run.
	startsRun bool
	cycle     []string // a chain of playbooks, reached from this one, that ends where it began
}

// measure follows detached playbooks too, but only for their cycles.
func (k *checker) measure(pb *playbook.Playbook, chain []string) size {
	var total size
	pb.Walk(func(s *playbook.Step) {
		inner := k.measureStep(s, chain)
		if total.cycle == nil {
			total.cycle = inner.cycle
		}
		if s.Detach || s.Kind == playbook.KindAgent || inner.startsRun {
			total.startsRun = true
		}
		if s.Kind == playbook.KindForeach || s.Kind == playbook.KindLoop {
			total.loops++
		}
		if !s.IsUndo {
			total.steps++
		}
		if !s.Detach {
			total.loops = min(total.loops+inner.loops, playbook.MaxLoops+1)
			total.steps = min(total.steps+inner.steps, playbook.MaxSteps+1)
		}
	})
	return total
}

func (k *checker) measureStep(s *playbook.Step, chain []string) size {
	if s.Kind != playbook.KindPlaybook {
		return size{}
	}
	if start := slices.Index(chain, s.Name); start >= 0 {
		return size{cycle: append(slices.Clone(chain[start:]), s.Name)}
	}
	known, ok := k.sizes[s.Name]
	if child := k.catalog.Partial(s.Name); !ok && child != nil {
		known = k.measure(child, append(chain, s.Name))
		k.sizes[s.Name] = known
	}
	return known
}

func (k *checker) inlining(pb *playbook.Playbook) {
	var chain []string
	if k.catalog.Partial(pb.Name) == pb {
		chain = []string{pb.Name}
	}
	total := k.measure(pb, chain)
	var last *playbook.Step
	pb.Walk(func(s *playbook.Step) {
		if cycle := k.measureStep(s, chain).cycle; cycle != nil {
			k.faults.Errorf(s.NamePos, "a playbook may not run itself: %s; to repeat steps, use loop", strings.Join(cycle, " -> "))
		} else if s.Kind == playbook.KindPlaybook && !s.Detach {
			last = s
		}
	})
	k.runsInUndos(pb, chain)
	if total.steps > playbook.MaxSteps && last != nil {
		k.faults.Errorf(last.NamePos, "with its playbooks inlined, the plan has more than %d steps; use foreach, or start a part with detach: true", playbook.MaxSteps)
	} else if total.loops > playbook.MaxLoops {
		k.faults.Errorf(pb.Body.Steps[0].Pos, "the plan has more than %d foreach and loop steps; start a part with detach: true", playbook.MaxLoops)
	}
}

// runsInUndos reports an undo that would start a child run, for which a rollback cannot answer.
func (k *checker) runsInUndos(pb *playbook.Playbook, chain []string) {
	pb.Walk(func(s *playbook.Step) {
		if !s.IsUndo {
			return
		}
		alone := &playbook.Playbook{Body: &playbook.Block{Steps: []*playbook.Step{s}}}
		if k.measure(alone, chain).startsRun {
			k.faults.Errorf(s.Pos, "an undo cannot start another run, by agent or detach")
		}
	})
}

func (k *checker) child(s *playbook.Step, v view) *expr.Type {
	pb := k.catalog.Partial(s.Name)
	if pb == nil {
		if _, err := k.catalog.Playbook(s.Name); s.Name != "" {
			k.faults.Errorf(s.NamePos, "%v", err)
		}
		k.template(s.Value, v)
		return nil
	}
	if pb.Status != "active" {
		k.faults.Warnf(s.NamePos, "the status of %s is %s", pb.Name, pb.Status)
	}
	k.inputs(pb, s.Value, s.NamePos, v)
	if s.Detach {
		return record(map[string]*expr.Type{"run": safeString})
	}
	if inlined := k.measureStep(s, nil); inlined.cycle != nil || inlined.steps > playbook.MaxSteps {
		return nil
	}
	result, ok := k.results.Load(pb.Name)
	if !ok {
		// The child's own faults are reported where it is checked for its own sake.
		inner := newChecker(k.catalog, k.results)
		inner.sizes = k.sizes
		result = inner.playbook(pb)
		k.results.Store(pb.Name, result)
	}
	return result.(*expr.Type)
}

// inputs checks a "with" against a playbook's inputs. A missing one is reported at pos.
func (k *checker) inputs(pb *playbook.Playbook, with *expr.Template, pos expr.Pos, v view) {
	if len(pb.Body.Steps) == 0 { // the file could not be read
		k.template(with, v)
		return
	}
	to := target{owner: pb.Name, noun: "input", pos: pos}
	k.arguments(with, v, pb.Inputs.Type(), to)
	given := with.Fields()
	for _, in := range pb.Inputs {
		if t := given[in.Name]; t != nil {
			k.constraints(t, in.Faults(sketch(t)), in.Name, to)
		}
	}
}
