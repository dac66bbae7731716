// Package triggers gives each cron trigger a schedule in EventBridge Scheduler
// and each event trigger a rule, and starts runs when those fire. Both are named
// by the trigger's id, which changes with any edit, so syncing only adds and removes.
package triggers

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"

	backend "writ/shared/backend/aws"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

// event is a job, a schedule's firing, or else an event from EventBridge.
type event struct {
	Job     string    `json:"job"`
	Trigger string    `json:"trigger"`
	At      time.Time `json:"at"`
}

// Handler fails only when another try could help, since Lambda then makes one.
func Handler(d *backend.Deployment) func(context.Context, json.RawMessage) error {
	s := &syncer{d, scheduler.NewFromConfig(d.AWS), eventbridge.NewFromConfig(d.AWS)}
	return func(ctx context.Context, text json.RawMessage) error {
		var e event
		err := json.Unmarshal(text, &e)
		switch {
		case err != nil:
		case e.Job == "sync":
			return s.sync(ctx)
		case e.Job != "":
			return errors.New("the only job is sync")
		case e.Trigger != "":
			_, err = d.Service.FireCron(ctx, e.Trigger, e.At)
		default:
			_, err = d.Service.FireEvent(ctx, text)
		}
		if err != nil && refused(err) {
			d.Log.WarnContext(ctx, "an occurrence was refused", "error", err)
			return nil
		}
		return err
	}
}

// refused reports whether every trigger that an event failed to fire turned it down for good.
func refused(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && !run.IsRefusal(err) {
		return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !refused(part) })
	}
	return api.ErrorOf(err).Unwrap() != nil
}
