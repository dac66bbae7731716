package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"writ/shared/engine/run"
	"writ/shared/service/api"
	"writ/shared/surface/terminal"
)

// follow shows a run until it ends or waits for somebody else, and asks at the
// gates that are this person's. The run succeeds with any of the wanted statuses.
func (a *app) follow(ctx context.Context, r *api.Run, live *terminal.Live, wanted ...string) error {
	if live == nil {
		live = a.live()
	}
	defer live.Clear()
	id, declined := r.ID, ""
	for pause, idle := 200*time.Millisecond, false; ; {
		live.Update(r)
		asks := a.interactive() && r.Gate != nil && r.Gate.Yours && r.Gate.Digest != declined
		if !asks && idle && (r.Ended() || r.NeedsPerson()) {
			break
		}
		var err error
		if asks {
			declined, idle = r.Gate.Digest, false
			r, err = a.askAtGate(ctx, r, live)
		} else {
			// Only a look that began with nothing under way here shows all there is to wait for.
			idle = a.idle(ctx, r, pause)
			began := time.Now()
			r, err = a.svc.Run(ctx, &api.RunRequest{RunRef: api.RunRef{ID: id}, Waiting: a.waiting(pause)})
			// A run of many steps is slow to show, so it is looked at less often.
			pause = min(max(200*time.Millisecond, 4*(time.Since(began)-a.patience(pause))), 5*time.Second)
		}
		select {
		case err = <-a.stalled:
		default:
		}
		if err != nil {
			live.Clear()
			return a.leave(ctx, id, slices.Contains(wanted, run.Cancelled), err)
		}
	}
	live.Clear()
	if err := a.print(r, func() { live.Finish(r, a.command()) }); err != nil {
		return err
	}
	if a.wantsUndone && r.StandingCount > 0 {
		return exit(exitFailed)
	}
	if r.Rollback && len(wanted) == 0 {
		wanted = []string{run.RolledBack}
	}
	return statusOf(r, wanted)
}

func (a *app) live() *terminal.Live {
	if a.json {
		return nil
	}
	return a.out.Live()
}

// idle waits a moment for this process's own engine, if the run seems to be at rest.
func (a *app) idle(ctx context.Context, r *api.Run, most time.Duration) bool {
	if a.deployment == nil {
		return true
	}
	if r.Ended() || r.NeedsPerson() {
		ctx, cancel := context.WithTimeout(ctx, most)
		defer cancel()
		return a.deployment.Engine.Drain(ctx) == nil
	}
	return a.deployment.Engine.Running() == 0
}

// waiting leaves out the passes of a long loop that would not be printed anyway.
func (a *app) waiting(pause time.Duration) api.Waiting {
	w := api.Waiting{Wait: a.patience(pause).String()}
	if !a.json && !a.out.All {
		w.Passes = 50
	}
	return w
}

func (a *app) patience(pause time.Duration) time.Duration {
	if a.deployment == nil || a.json {
		return max(pause, 2*time.Second)
	}
	return pause
}

func statusOf(r *api.Run, wanted []string) error {
	switch {
	case r.Status == run.Succeeded && len(wanted) == 0, slices.Contains(wanted, r.Status):
		return nil
	case !r.Ended():
		return exit(exitWaiting)
	case r.Status == run.Denied && r.Usage.Calls == 0:
		return exit(exitRefused)
	}
	return exit(exitFailed)
}

// leave says what becomes of a run that is no longer being followed.
func (a *app) leave(ctx context.Context, id string, cancelled bool, err error) error {
	writ := a.command()
	if errors.Is(err, run.ErrForbidden) && ctx.Err() == nil {
		return fmt.Errorf("run %s has started, but cannot be followed: %v", id, err)
	}
	if ctx.Err() == nil {
		a.err.Error(err.Error())
	}
	if cancelled {
		a.err.Text(fmt.Sprintf("Run %s is cancelled, but has not ended yet.\n  See it out:  %s resume %[1]s", id, writ))
		return exit(exitFailed)
	}
	if a.deployment == nil {
		a.err.Text(fmt.Sprintf("Run %s goes on in %s.\n  Follow it:  %s show %[1]s --follow\n  Stop it:    %[3]s cancel %[1]s", id, a.env, writ))
		return exit(exitFailed)
	}
	a.err.Text(fmt.Sprintf("This command lets go once its writes in flight are answered; another Ctrl-C would leave their outcome unknown.\n"+
		"Run %s is NOT cancelled: it stays open, and goes straight on if `writ serve` or `writ mcp` is running here.\n  Go on:    %s resume %[1]s\n  Stop it:  %[2]s cancel %[1]s", id, writ))
	return exit(exitFailed)
}

// askAtGate shows a gate and asks for its decision. With no answer, the gate stays open.
func (a *app) askAtGate(ctx context.Context, r *api.Run, live *terminal.Live) (*api.Run, error) {
	live.Gate(r.Gate)
	req := &api.DecideRequest{}
	req.ID, req.Body.Digest = r.ID, r.Gate.Digest
	answer, err := a.out.Decide(ctx)
	if err != nil || answer == terminal.Later {
		return r, err
	}
	decide := a.svc.Reject
	if answer == terminal.Yes {
		if decide = a.svc.Approve; r.Gate.Filled == nil {
			if req.Body.Args, err = a.out.Fill(ctx, r.Gate.Form); err != nil {
				return r, err
			}
		}
	}
	next, err := decide(ctx, req)
	if errors.Is(err, run.ErrState) {
		a.err.Error(err.Error())
		return r, nil
	}
	return next, err
}
