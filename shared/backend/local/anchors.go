package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"writ/shared/base/journal"
)

// anchorFile is a file of anchors, one a line, that is only ever appended to.
type anchorFile struct {
	file *os.File
	// written and synced count appends, so that one sync serves all that came before it.
	written atomic.Uint64
	mu      sync.Mutex
	synced  uint64

	// lines has the file, up to indexed, by run. It is kept for a minute, or exporting
	// every run would read the file once for each. A listing of them all reads it afresh.
	indexing sync.Mutex
	lines    map[string][][]byte
	indexed  int64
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
	a.indexing.Lock()
	defer a.indexing.Unlock()
	if run == "" {
		a.lines = nil
	}
	last, err := a.index()
	lines := append(slices.Clone(a.lines[run]), last)
	if run == "" {
		lines = append(slices.Concat(slices.Collect(maps.Values(a.lines))...), last)
	}
	for _, line := range lines {
		var anchor journal.Anchor
		if json.Unmarshal(line, &anchor) == nil && (run == "" || anchor.Run == run) {
			anchors = append(anchors, anchor)
		}
	}
	return anchors, err
}

// index takes in what has been added to the file. It gives the last line, which may not be whole yet.
func (a *anchorFile) index() (last []byte, err error) {
	file, err := os.Open(a.file.Name())
	if err != nil {
		return nil, err
	}
	if a.lines == nil {
		a.lines, a.indexed = map[string][][]byte{}, 0
		time.AfterFunc(time.Minute, func() {
			a.indexing.Lock()
			defer a.indexing.Unlock()
			a.lines = nil
		})
	}
	text, err := io.ReadAll(io.NewSectionReader(file, a.indexed, math.MaxInt64))
	whole := bytes.LastIndexByte(text, '\n') + 1
	for line := range bytes.Lines(text[:whole]) {
		run, _, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(`{"run":"`)), []byte(`"`))
		a.lines[string(run)] = append(a.lines[string(run)], line)
	}
	a.indexed += int64(whole)
	return text[whole:], errors.Join(err, file.Close())
}

// last gives the newest anchor that is whole.
func (a *anchorFile) last() (anchor journal.Anchor, found bool, err error) {
	file, err := os.Open(a.file.Name())
	if err != nil {
		return anchor, false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return anchor, false, err
	}
	// This holds some thirty anchors.
	const tail = 4096
	text, err := io.ReadAll(io.NewSectionReader(file, max(0, size-tail), tail))
	for _, line := range slices.Backward(bytes.Split(text, []byte("\n"))) {
		if json.Unmarshal(line, &anchor) == nil {
			return anchor, true, err
		}
	}
	return anchor, false, err
}
