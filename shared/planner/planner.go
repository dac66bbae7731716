// Package planner turns a request in plain words into a proposal: an answer, a
// playbook with its inputs, or a new plan. It only proposes. Whatever comes out
// is checked, judged and gated like anything else.
package planner

import (
	"context"
	"fmt"
	"strings"

	"writ/shared/api"
	"writ/shared/auth"
	"writ/shared/catalog"
	"writ/shared/model"
	"writ/shared/search"
)

// Request is what there is to plan from. It can be sent to another process.
type Request struct {
	Text string `json:"text"`
	// Catalog is the digest of the catalog to plan against.
	Catalog string `json:"catalog"`
	// Caller has been through policy.Identify. Only what they may run is proposed.
	Caller  auth.Principal `json:"caller"`
	Profile string         `json:"profile,omitempty"`
	// Agent, when set, has to write the plan.
	Agent string `json:"agent,omitempty"`
}

// Proposal holds one of Answer, Playbook and Source, or else a Refusal.
type Proposal struct {
	Answer  string `json:"answer,omitempty"`
	Refusal string `json:"refusal,omitempty"`

	// Inputs may lack some that the playbook requires.
	Playbook string     `json:"playbook,omitempty"`
	Inputs   api.Object `json:"inputs,omitempty"`

	// Source is a playbook that Agent wrote, and that has passed the checker.
	Source string `json:"source,omitempty"`
	Agent  string `json:"agent,omitempty"`

	Explanation string `json:"explanation,omitempty"`
	// ByModel is set unless search alone chose.
	ByModel bool `json:"by_model,omitempty"`
	// Informed is set when the model had seen results of tools, which its plan may then hold.
	Informed bool        `json:"informed,omitempty"`
	Usage    model.Usage `json:"usage"`
}

// Planner plans in this process.
type Planner struct {
	Env      string
	Catalogs interface {
		Get(ctx context.Context, digest string) (*catalog.Catalog, error)
	}
	// Models gives an environment's model and embedder; each is nil if it has none.
	Models func(ctx context.Context, env *catalog.Environment) (model.Model, model.Embedder, error)

	indexes indexes
}

// Propose plans a request.
func (p *Planner) Propose(ctx context.Context, req Request) (*Proposal, error) {
	c, err := p.Catalogs.Get(ctx, req.Catalog)
	if err != nil {
		return nil, err
	}
	if req.Agent != "" {
		return &Proposal{Refusal: fmt.Sprintf("agent %s needs a model; set one in registry/environments/%s.yaml", req.Agent, p.Env)}, nil
	}
	hits := p.find(c, req, 4, KindPlaybook)
	if len(hits) == 0 {
		return &Proposal{Refusal: "no playbook fits that request; `writ search TEXT` shows what there is"}, nil
	}
	explanation := "The best match among the playbooks: " + hits[0].Description
	if len(hits) > 1 {
		var others []string
		for _, hit := range hits[1:] {
			others = append(others, hit.Name)
		}
		explanation += "\nOther matches: " + strings.Join(others, ", ")
	}
	return &Proposal{Playbook: hits[0].Name, Explanation: explanation}, nil
}

// Search finds what the caller may run.
func (p *Planner) Search(ctx context.Context, req Request, limit int) ([]search.Hit, error) {
	c, err := p.Catalogs.Get(ctx, req.Catalog)
	if err != nil {
		return nil, err
	}
	return p.find(c, req, limit, ""), nil
}
