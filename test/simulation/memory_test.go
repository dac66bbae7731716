package simulation

import (
	"testing"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	m := NewMemory()
	journaltest.Run(t, journaltest.Subject{
		Journal: &journal.Journal{Store: m, Signer: m, Anchors: anchors{m}},
		Remove:  func(_ *testing.T, run, key string) { delete(m.entries[run], key) },
	})
}
