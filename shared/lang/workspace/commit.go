package workspace

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var objectID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// commit gives the commit that is checked out around dir, or "". It reads
// git's files, since every command loads the workspace and git may be missing.
// The files may have been edited since; the catalog's digest says what ran.
func commit(dir string) string {
	git := gitDir(dir)
	if git == "" {
		return ""
	}
	head := readLine(git, "HEAD")
	if ref, ok := strings.CutPrefix(head, "ref: "); ok {
		common := from(git, readLine(git, "commondir"))
		head = readLine(common, ref)
		for line := range strings.Lines(readLine(common, "packed-refs")) {
			if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); head == "" && name == ref {
				head = id
			}
		}
	}
	if !objectID.MatchString(head) {
		return ""
	}
	return head
}

func gitDir(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	for ; ; dir = filepath.Dir(dir) {
		if linked, ok := strings.CutPrefix(readLine(dir, ".git"), "gitdir: "); ok {
			return from(dir, linked)
		}
		if git := filepath.Join(dir, ".git"); readLine(git, "HEAD") != "" {
			return git
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// readLine gives a small file's text, or "" if it cannot be read.
func readLine(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(data))
}
