package aws

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// ParkTable holds the task tokens of parked steps, by run.
const ParkTable = "parks"

// fanOut bounds how many parks or runs are looked at together.
const fanOut = 8

type parked struct {
	Run   string    `json:"run"`
	Token string    `json:"token"`
	Park  plan.Park `json:"park"`
}

// engine is Step Functions.
type engine struct {
	runs   *run.Runs
	sfn    *sfn.Client
	launch func(context.Context, Launch) error
}

func (e *engine) Start(ctx context.Context, r *run.Run, epoch int) error {
	return e.launch(ctx, Launch{Run: r.ID, Epoch: epoch})
}

// Adopt has nothing to do: every run has an execution of its own.
func (e *engine) Adopt(string) {}

// noExecution is the driver of a run that has not been launched.
const noExecution = "aws"

func (e *engine) Owner() string { return noExecution }

// Alive cannot know: a function runs on even when its execution is stopped.
func (e *engine) Alive(string) bool { return true }

func (e *engine) Park(ctx context.Context, t plan.Task) error {
	p := parked{Run: t.At.Run, Token: t.Token, Park: *t.Park}
	if err := journal.Apply(ctx, e.runs.Journal.Store, journal.Put(ParkTable, p.key(), p)); err != nil {
		return err
	}
	return e.callBack(ctx, p)
}

func (p parked) key() string { return p.Run + "/" + journal.Digest([]byte(p.Token))[:32] }

func (e *engine) Wake(ctx context.Context, id string) error {
	parks, err := e.parks(ctx, id+"/")
	return errors.Join(err, each(parks, func(p parked) error { return e.callBack(ctx, p) }))
}

func (e *engine) parks(ctx context.Context, prefix string) (parks []parked, err error) {
	err = journal.Each(ctx, e.runs.Journal.Store, journal.Query{Table: ParkTable, Prefix: prefix}, func(_ journal.Record, p parked) error {
		parks = append(parks, p)
		return nil
	})
	return parks, err
}

// callBack ends a park whose wait is over. A token that is spent, or whose execution is gone, is only dropped.
func (e *engine) callBack(ctx context.Context, p parked) error {
	if over, err := e.runs.Over(ctx, p.Run, p.Park); !over {
		return err
	}
	_, err := e.sfn.SendTaskSuccess(ctx, &sfn.SendTaskSuccessInput{TaskToken: &p.Token, Output: new("{}")})
	if err != nil && !Refused(err, "TaskTimedOut", "TaskDoesNotExist", "InvalidToken") {
		return err
	}
	return journal.Apply(ctx, e.runs.Journal.Store, journal.Delete(ParkTable, p.key()))
}

// Refused reports whether AWS answered with one of the error codes.
func Refused(err error, codes ...string) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode())
}

// each visits every item, whatever becomes of the others, and gives the first failure.
func each[T any](items []T, visit func(T) error) error {
	var group errgroup.Group
	group.SetLimit(fanOut)
	for _, item := range items {
		group.Go(func() error { return visit(item) })
	}
	return group.Wait()
}
