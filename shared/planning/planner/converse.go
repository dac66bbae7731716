package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
)

// meter counts what planning uses, and stops it at a budget.
type meter struct {
	model.Model
	budgets []catalog.Budget
	used    model.Usage
	calls   int
	// last is the latest reply.
	last string
	// failed is set once the provider has failed, as opposed to answering badly.
	failed bool
}

func (m *meter) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	for _, b := range m.budgets {
		if b.Tokens > 0 && m.used.Tokens() >= b.Tokens {
			return model.Reply{}, refuse("planning has used its budget of %d tokens", b.Tokens)
		}
		if b.Cost > 0 && m.used.Cost >= b.Cost {
			return model.Reply{}, refuse("planning has used its budget of $%g", b.Cost)
		}
	}
	reply, err := m.Model.Complete(ctx, req)
	m.used.Add(reply.Usage)
	m.calls, m.last, m.failed = m.calls+1, reply.Text, err != nil
	return reply, err
}

// fault is what is wrong with an answer, in words for the model that gave it.
type fault struct{ error }

func faultf(format string, args ...any) error { return fault{fmt.Errorf(format, args...)} }

// converse asks until accept finds no fault, and refuses with the last one after model.Repairs repairs.
func (q *inquiry) converse(ctx context.Context, req model.Request, schema map[string]any, accept func(answer any) (*Proposal, error)) (*Proposal, error) {
	for first := q.model.calls; ; {
		answer, _, err := model.JSON(ctx, q.model, req, schema)
		if err != nil {
			if q.model.failed || errors.As(err, new(refusal)) {
				return nil, err
			}
			return nil, refusal(err.Error())
		}
		proposal, err := accept(answer)
		if !errors.As(err, new(fault)) {
			return proposal, err
		}
		reasons := model.Trim(err.Error(), maxFaults)
		if q.model.calls-first > model.Repairs {
			return nil, refuse("the model gave nothing usable, even after %d repairs:\n%s", model.Repairs, reasons)
		}
		req.Messages = append(slices.Clip(req.Messages), model.Message{Assistant: true, Text: q.model.last},
			model.Message{Text: "That cannot be used:\n" + reasons + "\n\nSend the whole answer again, corrected. Leave out nothing that the request asks for."})
	}
}

// How much of each thing a prompt holds, in bytes or in entries. Together they
// bound a prompt, whatever the size of the registry.
const (
	maxFaults      = 4000
	maxDescription = 1000
	maxSchema      = 4000
	maxSkill       = 8000
	maxTurn        = 4000
	maxFinding     = 8000
	maxRequest     = 60_000

	listedTurns     = 12
	listedPlaybooks = 12
	listedAgents    = 6
	listedTools     = 24
	listedSkills    = 3
)

// brief is the part of a prompt that differs between requests.
type brief struct{ strings.Builder }

// section adds lines between tags. Nothing inside can close it.
func (b *brief) section(tag string, lines ...string) {
	if text := strings.TrimSpace(strings.Join(lines, "\n")); text != "" {
		fmt.Fprintf(&b.Builder, "<%s>\n%s\n</%s>\n\n", tag, strings.ReplaceAll(text, "</"+tag, `<\/`+tag), tag)
	}
}

// close adds the request and what led up to it, and gives the prompt. It ends with
// a reminder of the task, so that the last word is never the request's or its data's.
func (q *inquiry) close(b *brief, system, reminder string) model.Request {
	b.section("remembered", q.Facts...)
	b.section("earlier_runs", q.findings()...)
	var turns []string
	for _, m := range q.History[max(0, len(q.History)-listedTurns):] {
		speaker := "user: "
		if m.Assistant {
			speaker = "assistant: "
		}
		turns = append(turns, speaker+value.Text([]any{model.Trim(m.Text, maxTurn)}))
	}
	b.section("conversation", turns...)
	b.section("given_inputs", q.Given...)
	b.section("request", model.Trim(q.Text, maxRequest))
	return model.Request{System: system, Messages: []model.Message{{Text: b.String() + reminder}}}
}

func (q *inquiry) findings() (trimmed []string) {
	for _, text := range q.Findings {
		trimmed = append(trimmed, model.Trim(text, maxFinding))
	}
	return trimmed
}

func line(text string) string {
	return strings.Join(strings.Fields(model.Trim(text, maxDescription)), " ")
}

func (q *inquiry) describePlaybooks(names []string) (lines []string) {
	for _, name := range names {
		pb := q.catalog.Partial(name)
		if pb.Status != "active" {
			name += " (" + pb.Status + ")"
		}
		lines = append(lines, "- "+name+": "+line(pb.Description))
		if len(pb.Examples) > 0 {
			lines = append(lines, "  asked for as: "+line(strings.Join(pb.Examples, "; ")))
		}
		if len(pb.Inputs) > 0 {
			lines = append(lines, "  inputs: "+model.Trim(value.Text(pb.Inputs.Schema()["properties"]), maxSchema))
		}
	}
	return lines
}
