package run

import (
	"maps"
	"slices"
	"strings"

	"writ/shared/base/value"
	"writ/shared/engine/attempt"
)

// The undo of a write that a rollback passed by comes after those of older writes. If it restores
// what its step had found, and an older write had put that there, it makes that write again.

// argument is one argument of a call, with its value as JSON.
type argument struct{ server, profile, name, value string }

// anywhere is the name of a value at any depth of any argument.
const anywhere = ""

// takenBack has each argument that would set an undone write's value again, on the server that undid it.
type takenBack map[argument][]reversed

// reversed is a write, with a call of its undo.
type reversed struct{ write, undo *Write }

// wouldRedo gives an older write that has been undone since an undo's own was made, and that the undo would make again, or nil.
func (b *Rollback) wouldRedo(undo *Undo) *Write {
	w := undo.For
	if passedBy := w.Effect == attempt.MayHave || w.Attempt.Resolution != nil || undo.NeedsConsent; !passedBy || !b.offers() {
		return nil
	}
	if b.takenBack == nil {
		b.takenBack = b.read.takenBack()
	}
	if len(b.takenBack) == 0 {
		return nil
	}
	preview := b.read.PreviewUndo(b.read.Judge(), undo.At)
	if err := preview.Settle(); err != nil {
		// Its gate will meet this too, and say so.
		return nil
	}
	for _, call := range preview.Calls {
		args, _ := value.Decode(call.Args)
		var sends []argument
		for name, text := range encodeEach(args) {
			sends = append(sends, argument{serverOf(call.Tool), call.Profile, name, text})
		}
		for text := range scalars(args) {
			sends = append(sends, argument{serverOf(call.Tool), call.Profile, anywhere, text})
		}
		for _, sent := range sends {
			for _, older := range b.takenBack[sent] {
				if older.write.Time.Before(w.Time) && older.undo.Time.After(w.Time) {
					return older.write
				}
			}
		}
	}
	return nil
}

func (r *Reader) takenBack() takenBack {
	byUndo := map[string]Ledger{}
	for _, w := range r.Ledger().Where(func(w *Write) bool { return w.Effect != attempt.None && w.Child == "" }) {
		for _, path := range w.undoPaths() {
			byUndo[path] = append(byUndo[path], w)
		}
	}
	found := takenBack{}
	for _, undoing := range r.Ledger().Where(func(w *Write) bool { return w.At.InUndo() && w.Remains() }) {
		restored := r.sentArgs(undoing)
		for _, older := range byUndo[undoing.At.UndoAround().Path] {
			found.add(reversed{older, undoing}, r.sentArgs(older), restored)
		}
	}
	return found
}

func (t takenBack) add(pair reversed, writeArgs, undoArgs any) {
	call := pair.undo.Attempt.Call()
	shared := scalars(undoArgs)
	for text := range scalars(writeArgs) {
		if !shared[text] {
			again := argument{serverOf(call.Tool), call.Profile, anywhere, text}
			t[again] = append(t[again], pair)
		}
	}
	written, restored := encodeEach(writeArgs), encodeEach(undoArgs)
	for name := range restored {
		if written[name] == restored[name] {
			// It names the target, which the write and its undo share.
			continue
		}
		for _, text := range written {
			again := argument{serverOf(call.Tool), call.Profile, name, text}
			t[again] = append(t[again], pair)
		}
	}
}

func serverOf(tool string) string {
	server, _, _ := strings.Cut(tool, ".")
	return server
}

func (r *Reader) sentArgs(w *Write) any { return r.Data(w.Attempt.First()).Args }

// scalars gives the texts and numbers in a value. Flags are too common to tell writes apart.
func scalars(root any) map[string]bool {
	found := map[string]bool{}
	for todo := []any{root}; len(todo) > 0; todo = todo[1:] {
		switch v := todo[0].(type) {
		case map[string]any:
			todo = slices.AppendSeq(todo, maps.Values(v))
		case []any:
			todo = append(todo, v...)
		case nil, bool:
		default:
			found[value.Text(v)] = true
		}
	}
	return found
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
