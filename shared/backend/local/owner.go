package local

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// owner is this process's name among those that share a state directory. It
// holds a file lock, which the system drops however the process ends.
type owner struct {
	dir, name string
	lock      *flock.Flock
}

func newOwner(dir string) (*owner, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	o := &owner{dir: dir, name: rand.Text()[:12]}
	o.lock = flock.New(filepath.Join(dir, o.name))
	return o, o.lock.Lock()
}

// Owner implements run.Engine.
func (o *owner) Owner() string { return o.name }

// Alive implements run.Engine. When in doubt, an owner is alive.
func (o *owner) Alive(name string) bool {
	if name == o.name {
		return true
	}
	probe := flock.New(filepath.Join(o.dir, filepath.Base(name)), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if free {
		// The lock is what counts; a file that stays behind is only litter.
		_ = errors.Join(probe.Close(), os.Remove(probe.Path()))
	}
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (o *owner) close() error {
	err := o.lock.Close()
	if removed := os.Remove(o.lock.Path()); !errors.Is(removed, fs.ErrNotExist) {
		err = errors.Join(err, removed)
	}
	return err
}
