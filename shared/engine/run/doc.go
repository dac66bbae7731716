// Package run derives a run's state from its journal, and holds what changes a
// run from outside a step: creating, deciding, closing, waking and ending it.
//
// A Reader answers questions, and a Writer adds entries. Whoever needs to know
// how a step stands, or which writes do, asks a Reader, so the executor and
// every view agree. Entries never change, so a process may keep whatever it has
// read; only an entry's absence has to be asked again.
package run
