package diskio

import (
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/klamm/klamm/internal/vfs"
)

// DamageError says that a segment does not hold what was written to it.
type DamageError struct {
	Path     string
	Position int64
	Reason   string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at position %d: %s", e.Path, e.Position, e.Reason)
}

// IsDamage reports whether err holds a [*DamageError].
func IsDamage(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged
}

// errSyncFailed marks an error that trying again would hide: after a failed
// fsync the kernel may drop the pages, and report success the next time.
var errSyncFailed = errors.New("data may not have reached the disk")

// SyncFailure marks the error of a sync, if any, as one that is not transient.
func SyncFailure(err error) error {
	if err == nil || vfs.IsOutOfFiles(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errSyncFailed, err)
}

// IsTransient reports whether err comes of a shortage that may end by itself.
func IsTransient(err error) bool {
	return (vfs.IsFull(err) || vfs.IsOutOfFiles(err)) && !errors.Is(err, errSyncFailed)
}

// IgnoreMissing returns err unless it says that a file does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// IgnoreFull returns err unless it says only that the disk is full.
func IgnoreFull(err error) error {
	if vfs.IsFull(err) && IsTransient(err) {
		return nil
	}
	return err
}

// FirstFailure remembers the first error from closing or syncing any of a set of
// files. A failed write is reported once, by NFS at the close, and to no later sync.
type FirstFailure struct {
	first atomic.Pointer[error]
	// Notify, if set, may be called under any lock.
	Notify func(error)
}

func (c *FirstFailure) note(err error) {
	if err == nil {
		return
	}
	if err = fmt.Errorf("%w: %w", errSyncFailed, err); c.first.CompareAndSwap(nil, &err) && c.Notify != nil {
		c.Notify(err)
	}
}

// afterSync takes in the outcome of a sync, and returns the one to go by.
func (c *FirstFailure) afterSync(err error) error {
	if c == nil || vfs.IsOutOfFiles(err) {
		return SyncFailure(err)
	}
	c.note(err)
	return c.err()
}

func (c *FirstFailure) err() error {
	if first := c.first.Load(); first != nil {
		return *first
	}
	return nil
}
