package executor

import (
	"fmt"
	"time"

	"writ/shared/engine/run"
)

// settleDoubt takes a verify that was false before the write, and holds now, as its answer.
func (v *visit) settleDoubt(a attempt) ending {
	if a.previous.Unverified && v.Get(run.Key(a.Path, run.KindUnknown, a.n-1)) == nil {
		if e := v.verify(a.Site, a.previous); e.held() && !e.is(stop) {
			return e
		} else if e.answer != nil {
			f := run.Facts{Status: run.ResolvedDone, Reason: "its verify did not hold before the write, and holds now"}
			return ending{verdict: v.commit(run.Add(v.New(run.Key(a.Path, run.KindResolution, a.n-1), f, run.Data{})), redo)}
		}
	}
	return ending{verdict: v.unknown(a)}
}

// unknown waits for a person, however the run is being stopped.
func (v *visit) unknown(a attempt) verdict {
	text := fmt.Sprintf("Nobody knows whether %s took effect in step %s.", a.previous.Tool, a.Path)
	return v.askPerson(a, run.WaitUnknown, run.NoticeUnknown, text)
}

// question waits for a person to give a tool the input that it asked for.
func (v *visit) question(a attempt) ending {
	if v.stopped(a.Site) || v.Header.Dry {
		return failure("%s asked for input: %s", a.previous.Tool, v.Data(a.previous).Error)
	}
	return ending{verdict: v.askPerson(a, run.WaitInput, run.NoticeWaiting, fmt.Sprintf("%s asks for input in step %s.", a.previous.Tool, a.Path))}
}

func (v *visit) askPerson(a attempt, kind, event, text string) verdict {
	key, resolution := run.Key(a.Path, run.KindUnknown, a.n-1), run.Key(a.Path, run.KindResolution, a.n-1)
	if v.Get(key) == nil {
		b := run.Add(v.New(key, run.Facts{Status: kind, From: a.previous.Key}, run.Data{}))
		b.Unless, b.Changes = []string{resolution, run.Key(a.Path, run.KindClaim, a.n)}, v.Notices(event, key, text)
		if !v.Commit(b) {
			return redo
		}
	}
	d := v.park(a.At, time.Time{}, resolution)
	w := run.Wait{Kind: kind, Path: a.Path, On: key, EndedBy: watches(resolution)}
	if kind == run.WaitInput {
		w.EndedBy = d.Park.Watch
	}
	v.Announce(w)
	return d
}
