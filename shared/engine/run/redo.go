package run

import (
	"strings"

	"writ/shared/base/value"
	"writ/shared/lang/plan"
)

// An undo that is only offered comes after those of older writes. If it restores what
// its step had found, and an older write had put that there, it makes that write again.

// argument is one argument of a call, with its value as JSON.
type argument struct{ server, profile, name, value string }

// takenBack has each argument that would set an undone write's value again, on the server that undid it.
type takenBack map[argument]*Write

// wouldRedo gives a write that has been undone, and that an undo would make again, or nil.
func (b *Rollback) wouldRedo(undo *plan.Place) *Write {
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
			if older := b.takenBack[argument{serverOf(call.Tool), call.Profile, name, text}]; older != nil {
				return older
			}
		}
	}
	return nil
}

func (r *Reader) takenBack() takenBack {
	undone := map[string]*Write{}
	for _, w := range r.Ledger() {
		if own := w.ownUndo(nil); own != nil && w.Undone {
			undone[own.Path] = w
		}
	}
	found := takenBack{}
	for _, undoing := range r.Ledger().Where(func(w *Write) bool { return w.At.InUndo() && w.Remains() }) {
		older := undone[undoing.At.UndoAround().Path]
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
				found[argument{serverOf(call.Tool), call.Profile, name, text}] = older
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
