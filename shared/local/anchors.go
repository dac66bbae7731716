package local

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"writ/shared/journal"
)

// anchorFile is a file of anchors, one a line, that is only ever appended to.
type anchorFile struct {
	file *os.File
	// written and synced count appends, so that one sync serves all that came before it.
	written atomic.Uint64
	mu      sync.Mutex
	synced  uint64
}

func openAnchors(path string) (*anchorFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &anchorFile{file: file}, err
}

// Add syncs seals. A start reaches the disk with the next seal at the latest.
func (a *anchorFile) Add(_ context.Context, anchor journal.Anchor) error {
	line, err := json.Marshal(anchor)
	if err != nil {
		return err
	}
	// The break comes first, so a line that a crash cut short spoils no other.
	if _, err := a.file.Write(append([]byte("\n"), line...)); err != nil || !strings.HasPrefix(anchor.Key, journal.SealPrefix) {
		return err
	}
	mine := a.written.Add(1)
	a.mu.Lock()
	defer a.mu.Unlock()
	if upTo := a.written.Load(); a.synced < mine {
		if err := a.file.Sync(); err != nil {
			return err
		}
		a.synced = upTo
	}
	return nil
}

func (a *anchorFile) List(_ context.Context, run string) (anchors []journal.Anchor, err error) {
	file, err := os.Open(a.file.Name())
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var anchor journal.Anchor
		if bytes.Contains(lines.Bytes(), []byte(run)) && json.Unmarshal(lines.Bytes(), &anchor) == nil && (run == "" || anchor.Run == run) {
			anchors = append(anchors, anchor)
		}
	}
	return anchors, errors.Join(lines.Err(), file.Close())
}
