package run

import (
	"strings"

	"writ/shared/base/value"
	"writ/shared/engine/attempt"
	"writ/shared/lang/plan"
)

// The undo of a write that a rollback passed by comes after those of older writes. If it restores
// what its step had found, and an older write had put that there, it makes that write again.

// argument is one argument of a call, with its value as JSON.
type argument struct{ server, profile, name, value string }

// takenBack has each argument that would set an undone write's value again, on the server that undid it.
type takenBack map[argument][]reversed

// reversed is a write, with a call of its undo.
type reversed struct{ write, undo *Write }

// wouldRedo gives an older write that has been undone since w was made, and that w's undo would make again, or nil.
func (b *Rollback) wouldRedo(w *Write, undo *plan.Place) *Write {
	if passedBy := w.Effect == attempt.MayHave || w.Attempt.Resolution != nil; !passedBy || undo == nil || !b.offers() {
		return nil
	}
	if b.takenBack == nil {
		b.takenBack = b.read.takenBack()
	}
	if len(b.takenBack) == 0 {
		return nil
	}
	preview := b.read.PreviewUndo(b.read.Judge(), undo)
	if err := preview.Settle(); err != nil {
		// Its gate will meet this too, and say so.
		return nil
	}
	for _, call := range preview.Calls {
		args, _ := value.Decode(call.Args)
		for name, text := range encodeEach(args) {
			for _, older := range b.takenBack[argument{serverOf(call.Tool), call.Profile, name, text}] {
				if older.write.Time.Before(w.Time) && older.undo.Time.After(w.Time) {
					return older.write
				}
			}
		}
	}
	return nil
}

func (r *Reader) takenBack() takenBack {
	byUndo := map[string]*Write{}
	for _, w := range r.Ledger() {
		if own := w.ownUndo(nil); own != nil && w.Effect != attempt.None && !w.Repeat {
			byUndo[own.Path] = w
		}
	}
	found := takenBack{}
	for _, undoing := range r.Ledger().Where(func(w *Write) bool { return w.At.InUndo() && w.Remains() }) {
		older := byUndo[undoing.At.UndoAround().Path]
		if older == nil {
			continue
		}
		call, written := undoing.Attempt.Call(), r.sentArgs(older)
		for name, restored := range r.sentArgs(undoing) {
			if written[name] == restored {
				// It names the target, which the write and its undo share.
				continue
			}
			for _, text := range written {
				again := argument{serverOf(call.Tool), call.Profile, name, text}
				found[again] = append(found[again], reversed{older, undoing})
			}
		}
	}
	return found
}

func serverOf(tool string) string {
	server, _, _ := strings.Cut(tool, ".")
	return server
}

func (r *Reader) sentArgs(w *Write) map[string]string {
	return encodeEach(r.Data(w.Attempt.First()).Args)
}

func encodeEach(args any) map[string]string {
	fields, _ := args.(map[string]any)
	encoded := make(map[string]string, len(fields))
	for name, field := range fields {
		text, _ := value.Encode(field)
		encoded[name] = string(text)
	}
	return encoded
}
