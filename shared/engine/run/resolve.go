package run

import (
	"context"
	"errors"
	"strings"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/connect/tools"
	"writ/shared/engine/attempt"
	"writ/shared/engine/entry"
	"writ/shared/lang/plan"
)

// Resolution is what a person says of a step's write, or answers to its tool's question.
type Resolution struct {
	By auth.Principal
	// Path is that of the step, or of one of its calls.
	Path string
	// As is done, failed or retry.
	As     string
	Reason string
	// Result counts if HasResult is set, even when it is null.
	Result    any
	HasResult bool
}

// names reports whether the person meant the call at a site.
func (res Resolution) names(site string) bool {
	return site == res.Path || strings.HasPrefix(site, res.Path+":")
}

func (res Resolution) addTo(b *Batch, site string, attempt int) {
	resolution := &entry.Resolution{As: res.As, By: &res.By, Reason: res.Reason}
	b.Add(entry.ResolutionKey(site, attempt), resolution, entry.Data{Value: res.Result})
}

// Resolve settles an unknown outcome, or answers a tool's question. In a run that
// has ended, it says what came of a write that failed.
func (r *Run) Resolve(ctx context.Context, res Resolution) error {
	read, err := r.act(ctx)
	if err != nil {
		return err
	}
	if read.Ended() != nil {
		err = read.Writer().resolveEnded(ctx, res)
	} else {
		err = read.Writer().resolveWaiting(ctx, res)
	}
	if errors.Is(err, journal.ErrConflict) {
		return Refuse(ErrState, "step %s has just been resolved by somebody else", res.Path)
	}
	return err
}

func (w Writer) resolveWaiting(ctx context.Context, res Resolution) error {
	r := w.read
	waits, err := r.Runs.Waits(ctx, r.ID)
	if err != nil {
		return err
	}
	var others []string
	for _, wait := range waits {
		if wait.Kind != WaitUnknown && wait.Kind != WaitInput {
			continue
		}
		if !res.names(wait.Path) {
			others = append(others, wait.Path)
			continue
		}
		if err := r.checkResult(res, wait.Path); err != nil {
			return err
		}
		b := &Batch{}
		res.addTo(b, wait.Path, entry.Key(wait.On).Parts().Number)
		if err := w.Commit(ctx, b); err != nil {
			return err
		}
		r.Wake(ctx)
		return nil
	}
	if len(others) > 0 {
		return Refuse(ErrState, "step %q has no unknown outcome; these do: %s", res.Path, strings.Join(others, ", "))
	}
	return Refuse(ErrState, "run %s has no unknown outcome to resolve; if its process died, `writ resume %[1]s` comes first", r.ID)
}

// checkResult refuses to call a write done without the result that the playbook goes on to read.
func (r *Reader) checkResult(res Resolution, site string) error {
	path, _ := plan.SplitSitePath(site)
	p := r.Find(path)
	if res.As != entry.ResolvedDone || res.HasResult || p == nil || !r.Plan.ResultIsRead(p.Node) {
		return r.err
	}
	if last := r.LastOutcome(site); last != nil && last.Delivery == entry.Unmet {
		// The tool gave one.
		return nil
	}
	return Refuse(ErrInvalid, "the playbook reads this step's result, so give the result as JSON")
}

// resolveEnded records what a person found of a write that may have taken effect, or
// whose result was lost. That changes the ledger, and so what a rollback would do.
func (w Writer) resolveEnded(ctx context.Context, res Resolution) error {
	r := w.read
	open := r.Ledger().Where(func(write *Write) bool {
		outcome := write.Attempt.Outcome
		if write.Undone || write.At.InUndo() || !res.names(write.Path()) || outcome == nil || write.Attempt.Resolution != nil {
			return false
		}
		return write.Effect == attempt.MayHave || outcome.Delivery == tools.Garbled && res.As == entry.ResolvedDone
	})
	switch {
	case r.err != nil:
		return r.err
	case r.Expired():
		return r.refuseExpired()
	case len(open) == 0:
		return Refuse(ErrState, "run %s has ended, and has no write at step %q that may have taken effect", r.ID, res.Path)
	case res.As == entry.ResolvedRetry:
		return Refuse(ErrState, "run %s has ended; resolve the step as failed, and `writ resume %[1]s` sends it again", r.ID)
	case res.As == entry.ResolvedDone:
		// One attempt accounts for what the person found. The others stay as they are.
		open = open[:1]
	}
	if err := r.checkResult(res, open[0].Path()); err != nil {
		return err
	}
	for _, write := range open {
		b := Unless(entry.ReopenKey(r.Epoch), entry.ExpiredKey)
		res.addTo(b, write.Path(), write.Number)
		if err := w.Commit(ctx, b); err != nil {
			return err
		}
	}
	return w.Seal(ctx)
}
