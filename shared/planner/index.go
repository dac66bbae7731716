package planner

import (
	"sync"

	"writ/shared/catalog"
	"writ/shared/policy"
	"writ/shared/search"
)

// The kinds of entry that a search finds.
const (
	KindPlaybook = "playbook"
	KindTool     = "tool"
)

// indexes keeps the index of the catalog that was searched last.
type indexes struct {
	mu     sync.Mutex
	digest string
	index  *search.Index
}

func (x *indexes) of(c *catalog.Catalog) *search.Index {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.digest != c.Digest {
		var docs []search.Doc
		for _, name := range c.PlaybookNames() {
			if pb, err := c.Playbook(name); err == nil {
				docs = append(docs, search.Doc{Name: name, Kind: KindPlaybook, Description: pb.Description, Examples: pb.Examples, Tags: pb.Tags})
			}
		}
		for _, server := range c.Servers {
			for name, tool := range server.Tools {
				docs = append(docs, search.Doc{Name: server.Name + "." + name, Kind: KindTool, Description: tool.Description})
			}
		}
		x.digest, x.index = c.Digest, search.New(docs)
	}
	return x.index
}

// find searches entries of a kind, or of any.
func (p *Planner) find(c *catalog.Catalog, req Request, limit int, kind string) []search.Hit {
	return p.indexes.of(c).Search(req.Text, limit, func(d search.Doc) bool {
		target := policy.Target{Playbook: d.Name}
		if d.Kind == KindTool {
			target = policy.Target{Tool: d.Name}
		}
		return (kind == "" || kind == d.Kind) && policy.Permit(c.Policy, p.Env, req.Caller, catalog.ActRun, target) == nil
	})
}
