package aws

import (
	"context"
	"errors"

	"writ/shared/backend/aws/stack"
	"writ/shared/connect/search"
	"writ/shared/lang/plan"
	"writ/shared/planning/planner"
	"writ/shared/service"
)

// PlannerEvent is what the planner function is invoked with. One of its pointers is set.
type PlannerEvent struct {
	Propose *planner.Request `json:"propose,omitempty"`
	Search  *planner.Request `json:"search,omitempty"`
	Limit   int              `json:"limit,omitempty"`
	Launch  *Launch          `json:"launch,omitempty"`
	Child   *plan.Task       `json:"child,omitempty"`
}

// Planner makes this process the one that plans and launches, and gives its handler.
func (d *Deployment) Planner(p service.Planner) func(context.Context, PlannerEvent) (any, error) {
	d.Service.Planner, d.engine.launch = p, d.launch
	return func(ctx context.Context, e PlannerEvent) (any, error) {
		switch {
		case e.Propose != nil:
			return answer(p.Propose(ctx, *e.Propose))
		case e.Search != nil:
			return answer(p.Search(ctx, *e.Search, e.Limit))
		case e.Launch != nil:
			return answer(nil, d.launch(ctx, *e.Launch))
		case e.Child != nil:
			return answer(nil, d.Service.StartChild(ctx, *e.Child))
		}
		return nil, errors.New("the event holds none of propose, search, launch and child")
	}
}

// remotePlanner is the planner function, as the others see it.
type remotePlanner struct{ f *Function }

func ask[T any](ctx context.Context, p remotePlanner, e PlannerEvent) (T, error) {
	return call[T](ctx, p.f, p.f.FunctionName(stack.Planner), e)
}

func (p remotePlanner) Propose(ctx context.Context, req planner.Request) (*planner.Proposal, error) {
	return ask[*planner.Proposal](ctx, p, PlannerEvent{Propose: &req})
}

func (p remotePlanner) Search(ctx context.Context, req planner.Request, limit int) ([]search.Hit, error) {
	return ask[[]search.Hit](ctx, p, PlannerEvent{Search: &req, Limit: limit})
}

func (p remotePlanner) StartChild(ctx context.Context, t plan.Task) error {
	_, err := ask[any](ctx, p, PlannerEvent{Child: &t})
	return err
}

func (p remotePlanner) launch(ctx context.Context, l Launch) error {
	_, err := ask[any](ctx, p, PlannerEvent{Launch: &l})
	return err
}
