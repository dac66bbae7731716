package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/cenkalti/backoff/v5"

	"writ/shared/backend/aws/stack"
	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/plan"
)

// Launch asks for an execution of a run's machine.
type Launch struct {
	Run   string `json:"run"`
	Epoch int    `json:"epoch"`
	// Replaces is the ARN of the execution to take over from, if there has been one.
	Replaces string `json:"replaces,omitempty"`
}

// grace is how long a launch has before the reconciler looks into it.
const grace = 10 * time.Second

// launch names the execution in the run's open record and then starts it, so of
// several launches only one goes on. The record's Driver is the execution's ARN,
// Wakes counts those before it, and Due is when the reconciler next checks on it.
func (d *Deployment) launch(ctx context.Context, l Launch) error {
	store, key := d.Runs.Journal.Store, run.OpenKey(l.Run, l.Epoch)
	o, stored, err := journal.Read[run.Open](ctx, store, run.OpenTable, key)
	if err != nil || stored == nil || o.Held || o.Driver != noExecution && o.Driver != l.Replaces {
		return err
	}
	r, err := d.Runs.Open(ctx, l.Run)
	if err != nil {
		return err
	}
	if r.Plan == nil {
		// Only a run that has ended can have lost its plan.
		return r.Read(ctx, l.Epoch).Writer().WindUp(ctx)
	}
	definition, err := json.Marshal(r.Plan.Compile(d.FunctionARN(d.FunctionName(stack.Executor))))
	if err != nil {
		return err
	}
	machine := d.MachineName(definition)
	if o.Driver != noExecution {
		o.Wakes++
	}
	name := fmt.Sprintf("%s-%d-%d", l.Run, l.Epoch, o.Wakes)
	o.Driver, o.Due = d.ARN("states", "execution", machine, name), time.Now().Add(grace<<min(o.Wakes, 7)).UnixMilli()
	if err := journal.Apply(ctx, store, o.Change().If(stored)); errors.Is(err, journal.ErrConflict) {
		return nil
	} else if err != nil {
		return err
	}
	input, err := json.Marshal(map[string]plan.At{"at": {Run: l.Run, Epoch: l.Epoch}})
	if err == nil {
		err = d.execute(ctx, machine, string(definition), name, string(input))
	}
	if err != nil {
		return fmt.Errorf("starting run %s: %w", l.Run, err)
	}
	d.Log.InfoContext(ctx, "started an execution", "run", l.Run, "execution", o.Driver)
	if l.Replaces == "" {
		return nil
	}
	_, err = d.sfn.StopExecution(ctx, &sfn.StopExecutionInput{ExecutionArn: &l.Replaces, Cause: new("The run goes on in " + name)})
	if err != nil && !Refused(err, "ExecutionDoesNotExist") {
		// Two walks of one run do no harm.
		d.Log.WarnContext(ctx, "the execution before was not stopped", "run", l.Run, "error", err)
	}
	return nil
}

// execute creates the machine only on finding that there is none. A new one may take a moment to be seen.
func (d *Deployment) execute(ctx context.Context, machine, definition, name, input string) error {
	start := func() (*sfn.StartExecutionOutput, error) {
		out, err := d.sfn.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: new(d.ARN("states", "stateMachine", machine)), Name: &name, Input: &input})
		switch {
		case Refused(err, "ExecutionAlreadyExists"):
			return out, nil
		case Refused(err, "StateMachineDoesNotExist"):
			return out, err
		}
		return out, backoff.Permanent(err)
	}
	if _, err := start(); !Refused(err, "StateMachineDoesNotExist") {
		return err
	}
	_, err := d.sfn.CreateStateMachine(ctx, &sfn.CreateStateMachineInput{
		Name: &machine, Definition: &definition, RoleArn: &d.MachineRole, Type: types.StateMachineTypeStandard,
		TracingConfiguration: &types.TracingConfiguration{Enabled: true},
	})
	if err == nil || Refused(err, "StateMachineAlreadyExists") {
		_, err = backoff.Retry(ctx, start, backoff.WithMaxElapsedTime(grace/2))
	}
	return err
}
