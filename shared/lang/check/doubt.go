package check

import (
	"slices"
	"strings"

	"writ/shared/lang/expr"
)

// doubt says why a result may be null.
type doubt struct {
	id, why  string
	runsIf   *expr.Template   // the step's "if"
	fails    bool             // it has on_error: continue
	early    bool             // it is read from finally
	branches []*expr.Template // the conditions of a switch without a default
	always   bool             // only a test of the value itself settles it
	sure     *expr.Type       // the type once it is settled
}

func (k *checker) doubtful(t *expr.Type, d doubt) *expr.Type {
	marked := &expr.Type{Kinds: expr.KindAny}
	if t != nil {
		*marked = *t
		marked.Kinds |= expr.KindNull
	}
	d.sure, k.doubts[marked] = t, &d
	return marked
}

// settle takes away the doubts about the value at path that the facts answer.
func (k *checker) settle(t *expr.Type, path string, v view) *expr.Type {
	for d := k.doubts[t]; d != nil && d.settled(path, v.implied()); d = k.doubts[t] {
		t = d.sure
	}
	return t
}

// implied adds the "if" of each step that is known to have run.
func (v view) implied() facts {
	all := v
	for f := range v.facts {
		variable, id, _ := strings.Cut(f.subject, ".")
		if f.claim == present && variable == "steps" || f.claim == equals && variable == "status" && f.value != "skipped" {
			if owner, i := v.steps.find(id); owner != nil {
				all = all.given(owner.block.Steps[i].If, true)
			}
		}
	}
	return all.facts
}

func (d *doubt) settled(path string, f facts) bool {
	status := "status." + d.id
	switch {
	case f[fact{claim: present, subject: path}], f[fact{equals, status, "succeeded"}]:
		return true
	case d.always:
		return false
	case d.early:
		return f[fact{equals, "run.status", "succeeded"}] || f[fact{differs, status, "pending"}] && f[fact{differs, status, "failed"}]
	case d.branches != nil:
		return slices.ContainsFunc(d.branches, func(when *expr.Template) bool { return f.imply(when.Syntax(), true) })
	}
	ran := d.runsIf == nil || f[fact{differs, status, "skipped"}] || f.imply(d.runsIf.Syntax(), true)
	return ran && (!d.fails || f[fact{differs, status, "failed"}])
}

// certain reports looking inside a result that may be null. A value that came
// through a list is let by, since a filter may have taken out the nulls.
func (k *checker) certain(t *expr.Type, path string, v view, pos expr.Pos) {
	d := k.doubts[k.settle(t, path, v)]
	if root, _, _ := strings.Cut(path, "."); d == nil || root != "steps" && root != "previous" && root != "result" {
		return
	}
	if d.runsIf != nil && !d.fails {
		k.faults.Errorf(pos, "%s may be null, since %s; give this step the same if, test %[1]s != null, or read it with .?FIELD.orValue(...)", path, d.why)
		return
	}
	k.faults.Errorf(pos, "%s may be null, since %s; test %[1]s != null, or read it with .?FIELD.orValue(...)", path, d.why)
}
