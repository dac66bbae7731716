// Package diff says what a new catalog lets happen that an old one did not,
// for whoever reviews a pull request. It compares meanings, not text: an edit to
// a tool or to an inlined playbook shows in every playbook that it reaches.
package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/policy"
)

// Report is what a change does.
type Report struct {
	Findings []Finding `json:"findings"`
	// Risks has each playbook that has a finding, or whose risk or gates differ.
	Risks []Risk `json:"risks"`
}

// Finding is one effect of a change.
type Finding struct {
	// Pos is in the new catalog, unless the whole file has gone.
	expr.Pos
	Subject string `json:"subject"`
	Message string `json:"message"`
	// Loosens is set when more can happen than before, or with less oversight.
	Loosens bool `json:"loosens"`
}

// Risk is a playbook's, for inputs and results that are not known. A side that lacks the playbook is nil.
type Risk struct {
	Playbook string       `json:"playbook"`
	Before   *policy.Risk `json:"before"`
	After    *policy.Risk `json:"after"`
}

type comparison struct {
	Report
	before, after *catalog.Catalog
	env           string
}

// Compare compares two catalogs as they would run in an environment. The old one may have faults.
func Compare(before, after *catalog.Catalog, env string) *Report {
	c := &comparison{Report: Report{Findings: []Finding{}, Risks: []Risk{}}, before: before, after: after, env: env}
	c.policy()
	c.servers()
	c.agents()
	c.environments()
	c.playbooks()
	return &c.Report
}

// subject adds findings about one entry.
type subject struct {
	*comparison
	name string
	pos  expr.Pos
}

func (c *comparison) about(kind, name string, pos expr.Pos) subject {
	return subject{c, kind + " " + name, pos}
}

func (s subject) at(pos expr.Pos) subject { s.pos = pos; return s }

func (s subject) add(loosens bool, format string, args ...any) {
	s.Findings = append(s.Findings, Finding{Pos: s.pos, Subject: s.name, Message: fmt.Sprintf(format, args...), Loosens: loosens})
}

// names lists the keys of either map, in order.
func names[V any](before, after map[string]V) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(all)
	return slices.Compact(all)
}

// without gives the items that others lacks.
func without(items, others []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(others, item) })
}

// maxListed is how many names a finding spells out.
const maxListed = 12

func list(items []string) string {
	if len(items) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
	}
	return strings.Join(items, ", ")
}
