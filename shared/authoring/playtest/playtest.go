// Package playtest runs the NAME.test.yaml files of a workspace. A test runs on
// the real engine, policy and journal; only the tools, the model, the people
// and the clock are stood in for, so nothing leaves the process.
package playtest

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
	"writ/shared/lang/workspace"
	"writ/shared/planning/planner"
)

// Options say what to test.
type Options struct {
	Workspace string
	// Env gives the tests its people, limits and default profile; local by default.
	Env string
	// Only lists names of test files, without .test.yaml; all of them by default.
	Only []string
	// Match, when set, selects tests by name.
	Match *regexp.Regexp
	// Models opens the model that routing cases are put to. Without it they are skipped.
	Models func(ctx context.Context, env *catalog.Environment) (model.Model, model.Embedder, error)
	// Search puts routing cases to search alone if the environment has no model.
	Search bool
	// Done, when set, hears of each test as it ends.
	Done func(Result)
}

// What can come of a test.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)

// Result is what came of one test.
type Result struct {
	expr.Pos
	Suite    string    `json:"suite"`
	Name     string    `json:"name"`
	Status   string    `json:"status"`
	Failures []Failure `json:"failures,omitempty"`
	Seconds  float64   `json:"seconds"`
	// AtGate is set when the run was left waiting for a decision.
	AtGate bool `json:"at_gate,omitempty"`
}

// Failure is one way in which a test was not met.
type Failure struct {
	expr.Pos
	Message string `json:"message"`
}

func (f Failure) String() string { return f.Pos.String() + ": " + f.Message }

// Report is what came of them all.
type Report struct {
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"`
	Skipped int      `json:"skipped"`
	Tests   []Result `json:"tests"`
	// Uncovered lists what no test reached, in the playbooks that were tested.
	Uncovered []Gap `json:"uncovered"`
	// Untested names the playbooks that no test ran.
	Untested []string `json:"untested"`
}

// Run runs tests. Faults in the workspace or in a test file are the error, as playbook.Diagnostics.
func Run(ctx context.Context, o Options) (*Report, error) {
	c, faults, err := workspace.Load(o.Workspace)
	if err = cmp.Or(err, faults.Err()); err != nil {
		return nil, err
	}
	env, err := c.Environment(o.Env)
	if err != nil {
		return nil, err
	}
	if env.Notify != nil {
		env.Notify = nil // a test must not page anybody
	}
	tests, err := load(c, o)
	if err != nil {
		return nil, err
	}
	report, reached := &Report{Tests: []Result{}}, coverage{}
	router := &planner.Planner{Env: env.Name, Catalogs: only{c}, Models: o.Models}
	for _, t := range tests {
		began, v := time.Now(), &verdict{}
		result := Result{Pos: t.pos, Suite: t.suite, Name: t.name, Status: Passed}
		switch {
		case t.request == "":
			played := &trial{test: t, verdict: v, catalog: c, env: env}
			err = played.run(ctx, reached)
			result.AtGate = played.atGate
		case o.Search || o.Models != nil && len(env.Models) > 0:
			err = t.route(ctx, router, c, env, v)
		default:
			result.Status = Skipped
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			v.failf(t.pos, "%v", err)
		}
		if result.Failures, result.Seconds, err = v.failures, time.Since(began).Seconds(), nil; len(v.failures) > 0 {
			result.Status = Failed
		}
		if report.add(result); o.Done != nil {
			o.Done(result)
		}
	}
	report.Uncovered, report.Untested = reached.gaps(c, o.Only)
	return report, nil
}

func (r *Report) add(result Result) {
	r.Tests = append(r.Tests, result)
	*map[string]*int{Passed: &r.Passed, Failed: &r.Failed, Skipped: &r.Skipped}[result.Status]++
}

var testFile = regexp.MustCompile(`^([^.].*)\.test\.(?i:ya?ml)$`)

func load(c *catalog.Catalog, o Options) (tests []*test, err error) {
	var faults playbook.Diagnostics
	var suites []string
	disk := os.DirFS(o.Workspace)
	err = fs.WalkDir(disk, "playbooks", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir // loading the workspace has reported any error but a missing folder
		}
		name := testFile.FindStringSubmatch(path.Base(file))
		if name == nil || entry.IsDir() {
			return nil
		}
		if suites = append(suites, name[1]); len(o.Only) > 0 && !slices.Contains(o.Only, name[1]) {
			return nil
		}
		data, err := fs.ReadFile(disk, file)
		read, found := parse(c, name[1], file, data)
		tests, faults = append(tests, read...), append(faults, found...)
		return err
	})
	if err = cmp.Or(err, faults.Sorted().Err()); err != nil {
		return nil, err
	}
	for _, name := range o.Only {
		if !slices.Contains(suites, name) {
			return nil, fmt.Errorf("%s.test.yaml was %w under playbooks/%s", name, catalog.ErrNotFound, value.Suggest(name, suites))
		}
	}
	if o.Match != nil {
		if tests = slices.DeleteFunc(tests, func(t *test) bool { return !o.Match.MatchString(t.name) }); len(tests) == 0 {
			return nil, fmt.Errorf("a test whose name matches %s was %w", o.Match, catalog.ErrNotFound)
		}
	}
	return tests, nil
}

// only is a source of catalogs that has one.
type only struct{ catalog *catalog.Catalog }

func (o only) Current(context.Context) (*catalog.Catalog, error)     { return o.catalog, nil }
func (o only) Get(context.Context, string) (*catalog.Catalog, error) { return o.catalog, nil }
