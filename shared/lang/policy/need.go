package policy

import (
	"fmt"
	"slices"
	"strings"

	"writ/shared/base/auth"
)

// Need is a decision that a gate waits for.
type Need struct {
	// Rule says what asks for it.
	Rule string `json:"rule"`
	// Confirm asks the requester. Otherwise Count other people, from Group or
	// Users, have to approve.
	Confirm bool     `json:"confirm,omitempty"`
	Group   string   `json:"group,omitempty"`
	Users   []string `json:"users,omitempty"`
	Count   int      `json:"count,omitempty"`
	// Owner lets the owner of a local state directory meet the need alone.
	Owner bool `json:"owner,omitempty"`
}

// Confirmation is the default need of a plan that its requester did not name.
var Confirmation = Need{Rule: "default: the plan was chosen for you", Confirm: true}

// String says who has to decide.
func (n Need) String() string {
	if n.Confirm {
		return "the requester's confirmation"
	}
	from := slices.Clone(n.Users)
	if n.Group != "" {
		from = append(from, "group "+n.Group)
	}
	text := fmt.Sprintf("%d of %s", n.Count, strings.Join(from, ", "))
	if n.Owner {
		text += ", or the owner at the CLI"
	}
	return text
}

// Admits reports whether the voter counts towards the need. Askers are whoever
// asked for the work: the requester first, then those who reopened the run.
func (n Need) Admits(voter auth.Principal, askers []auth.Principal) bool {
	asked := slices.ContainsFunc(askers, voter.Same)
	switch {
	case voter.Client:
		return false
	case n.Confirm:
		return slices.ContainsFunc(askers, func(a auth.Principal) bool { return a.Name() == voter.Name() })
	case n.Owner && voter.Owner:
		return true
	}
	named := slices.ContainsFunc(n.Users, func(user string) bool { return strings.EqualFold(user, voter.Person) })
	return voter.Person != "" && !asked && (named || n.Group != "" && slices.Contains(voter.Groups, n.Group))
}

// Needs is a set of needs, all of which have to be met.
type Needs []Need

// With adds the needs that are not in the set.
func (ns Needs) With(more ...Need) Needs {
	for _, n := range more {
		if !ns.Include(Needs{n}) {
			ns = append(slices.Clip(ns), n)
		}
	}
	return ns
}

// Include reports whether every one of the others is in the set.
func (ns Needs) Include(others Needs) bool {
	for _, o := range others {
		if !slices.ContainsFunc(ns, func(n Need) bool { return n.Rule == o.Rule && n.String() == o.String() }) {
			return false
		}
	}
	return true
}

// Unmet gives the needs that the voters, who are distinct, leave open.
func (ns Needs) Unmet(voters, askers []auth.Principal) Needs {
	var open Needs
	for _, n := range ns {
		count := 0
		for _, v := range voters {
			if n.Admits(v, askers) {
				count++
			}
		}
		if count < max(1, n.Count) {
			open = append(open, n)
		}
	}
	return open
}

// MetByYes reports whether a confirmation given in advance meets every need.
func (ns Needs) MetByYes(asker auth.Principal) bool {
	return len(ns.Unmet([]auth.Principal{asker}, []auth.Principal{asker})) == 0
}
