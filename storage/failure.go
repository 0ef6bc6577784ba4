package storage

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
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

func isDamage(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged
}

// errSyncFailed marks an error that trying again would hide: after a failed
// fsync the kernel may drop the pages, and report success the next time.
var errSyncFailed = errors.New("data may not have reached the disk")

func syncFailure(err error) error {
	if err == nil || vfs.IsOutOfFiles(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errSyncFailed, err)
}

// isPassing reports whether err comes of a shortage that may end by itself.
func isPassing(err error) bool {
	return (vfs.IsFull(err) || vfs.IsOutOfFiles(err)) && !errors.Is(err, errSyncFailed)
}

// usable returns the error that a closed or offline log gives to every caller.
func (l *Log) usable() error {
	if refusal := l.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

// ioError turns the failure of a file operation into what the caller is told,
// and takes the log offline unless the trouble may pass.
func (l *Log) ioError(err error) error {
	if err == nil {
		return nil
	}
	if !isPassing(err) {
		return l.fail(err)
	}
	if vfs.IsFull(err) {
		l.store.trash.hurry()
	}
	l.store.shortages.Warn().Stringer("partition", l.id).Err(err).Msg("the log cannot be used until there is room again")
	return protocol.Errorf(kerr.KafkaStorageError, "log %s: %w", l.id, err)
}

// fail takes the log offline. It needs no lock, and may be called under any.
func (l *Log) fail(cause error) error {
	err := l.offlineError(cause)
	if l.refusal.CompareAndSwap(nil, &err) {
		l.logger().Error().Err(err).Msg("log is offline")
		if notify := l.store.options.Load().OnOffline; notify != nil {
			l.store.tasks.start(func() { notify(l.id, err) })
		}
	}
	return l.usable()
}

func (l *Log) offlineError(cause error) error {
	if isDamage(cause) {
		return protocol.Errorf(kerr.KafkaStorageError, "log %s is offline: %w; stop the broker and run klamm repair", l.id, cause)
	}
	return protocol.Errorf(kerr.KafkaStorageError, "log %s is offline: %w", l.id, cause)
}

// canceled returns an error once a reader's context has ended. Its code is one on
// which every client tries again, as it should if the broker is stopping.
func (l *Log) canceled(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return protocol.Errorf(kerr.NotLeaderForPartition, "the read of log %s was given up: %w", l.id, err)
	}
	return nil
}
