package planner

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"writ/shared/base/auth"
	"writ/shared/connect/model"
	"writ/shared/connect/search"
	"writ/shared/lang/catalog"
	"writ/shared/lang/policy"
)

// The kinds of entry that a search finds.
const (
	KindPlaybook = "playbook"
	KindTool     = "tool"
	KindAgent    = "agent"
	KindSkill    = "skill"
)

// index is what is known of one catalog.
type index struct {
	*search.Index
	digest string
	docs   []search.Doc

	embedding sync.Mutex
	vectors   [][]float32
}

// indexes keeps the index of the catalog that was searched last.
type indexes struct {
	mu   sync.Mutex
	last *index
}

func (x *indexes) of(c *catalog.Catalog) *index {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.last == nil || x.last.digest != c.Digest {
		docs := documents(c)
		x.last = &index{Index: search.New(docs), digest: c.Digest, docs: docs}
	}
	return x.last
}

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

var statusBoost = map[string]float64{"draft": -1, "deprecated": -2}

func documents(c *catalog.Catalog) (docs []search.Doc) {
	for _, name := range c.PlaybookNames() {
		if pb, err := c.Playbook(name); err == nil {
			docs = append(docs, search.Doc{
				Name: name, Kind: KindPlaybook, Description: pb.Description, Examples: pb.Examples, Tags: pb.Tags, Boost: statusBoost[pb.Status],
			})
		}
	}
	for _, server := range sorted(c.Servers) {
		tools := c.Servers[server].Tools
		for _, name := range sorted(tools) {
			docs = append(docs, search.Doc{Name: server + "." + name, Kind: KindTool, Description: tools[name].Description})
		}
	}
	for _, name := range sorted(c.Agents) {
		docs = append(docs, search.Doc{Name: name, Kind: KindAgent, Description: c.Agents[name].Description, Examples: c.Agents[name].Examples})
	}
	for _, name := range sorted(c.Skills) {
		skill := c.Skills[name]
		docs = append(docs, search.Doc{Name: name, Kind: KindSkill, Description: skill.Description, Tags: []string{model.Trim(skill.Text, maxSkill)}})
	}
	return docs
}

// Agents gives the agents that a caller may use, by name.
func Agents(c *catalog.Catalog, env string, caller auth.Principal) map[string]*catalog.Agent {
	if general := c.Agent(catalog.General); len(c.Agents) == 0 && env == catalog.Local {
		return map[string]*catalog.Agent{general.Name: general}
	}
	agents := maps.Clone(c.Agents)
	maps.DeleteFunc(agents, func(name string, _ *catalog.Agent) bool {
		return policy.Permit(c.Policy, env, caller, catalog.ActRun, policy.Target{Agent: name}) != nil
	})
	return agents
}

func (q *inquiry) may(t policy.Target) bool {
	return policy.Permit(q.catalog.Policy, q.env.Name, q.Caller, catalog.ActRun, t) == nil
}

// visible counts a tool or a skill as the caller's if one of their agents has it.
func (q *inquiry) visible(d search.Doc) bool {
	switch d.Kind {
	case KindPlaybook:
		return q.may(policy.Target{Playbook: d.Name})
	case KindAgent:
		return q.agents[d.Name] != nil
	}
	for _, agent := range q.agents {
		if d.Kind == KindTool && policy.Matches(agent.Tools, d.Name) || d.Kind == KindSkill && policy.Matches(agent.Skills, d.Name) {
			return true
		}
	}
	return d.Kind == KindTool && q.may(policy.Target{Tool: d.Name})
}

// maxQuery is how much of a request is searched for.
const maxQuery = 2000

// retrieve sets rank. An embedder that fails costs precision, never the search.
func (q *inquiry) retrieve(ctx context.Context) {
	query := q.Text
	if said := q.said(); q.model != nil {
		// A follow-up, such as "and web-2", is about what was asked before it.
		query = strings.Join(said[max(0, len(said)-3):], "\n")
	}
	query = model.Trim(query, maxQuery)
	x := q.planner.indexes.of(q.catalog)
	near, vectors, err := q.embed(ctx, x, query)
	if err != nil && q.planner.Log != nil {
		q.planner.Log.WarnContext(ctx, "searching without embeddings", "error", err)
	}
	q.rank = func(limit int, allow func(search.Doc) bool) []search.Hit {
		return x.Fused(query, near, vectors, limit, allow)
	}
}

// said lists the user's turns, the request last.
func (q *inquiry) said() (texts []string) {
	for _, m := range q.History {
		if !m.Assistant {
			texts = append(texts, m.Text)
		}
	}
	return append(texts, q.Text)
}

// best names the best entries of a kind that allow accepts.
func (q *inquiry) best(kind string, limit int, allow func(name string) bool) (names []string) {
	for _, hit := range q.rank(limit, func(d search.Doc) bool { return d.Kind == kind && allow(d.Name) }) {
		names = append(names, hit.Name)
	}
	return names
}

// shortlist is best, with the room that is left filled by entries that share no
// word with the request: a model knows synonyms that the index does not.
func (q *inquiry) shortlist(kind string, limit int, allow func(name string) bool) []string {
	names := q.best(kind, limit, allow)
	for _, d := range q.planner.indexes.of(q.catalog).docs {
		if len(names) < limit && d.Kind == kind && !slices.Contains(names, d.Name) && allow(d.Name) {
			names = append(names, d.Name)
		}
	}
	return names
}

func (q *inquiry) mayRun(playbook string) bool { return q.may(policy.Target{Playbook: playbook}) }
