package storage

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
)

// health says whether a log is in service, and turns its failures into what callers
// are told. It needs no lock.
type health struct {
	id    ID
	store *Store
	// refusal is set once the log is closed or offline.
	refusal atomic.Pointer[error]
	// closing is closed to ask long work on the log to give up.
	closing chan struct{}
	// noteDamage records on disk that the log has failed for damage. It is called with no lock held.
	noteDamage func(cause error)
}

// usable returns the error that a closed or offline log gives to every caller.
func (h *health) usable() error {
	if refusal := h.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

// ioError turns the failure of a file operation into what the caller is told,
// and takes the log offline unless the trouble may pass.
func (h *health) ioError(err error) error {
	if err == nil {
		return nil
	}
	if !diskio.IsTransient(err) {
		return h.fail(err)
	}
	if vfs.IsFull(err) {
		h.store.trash.hurry()
	}
	h.store.shortages.Warn().Stringer("partition", h.id).Err(err).Msg("the log cannot be used until there is room again")
	return protocol.Errorf(kerr.KafkaStorageError, "log %s: %w", h.id, err)
}

// fail takes the log offline. It needs no lock, and may be called under any.
func (h *health) fail(cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) && !diskio.IsDamage(cause) {
		cause = &diskio.DamageError{Path: h.id.String(), Reason: "a file ends before what was written to it"}
	}
	err := h.offlineError(cause)
	if h.refusal.CompareAndSwap(nil, &err) {
		h.logger().Error().Err(err).Msg("log is offline")
		h.store.tasks.start(func() {
			if diskio.IsDamage(cause) {
				h.noteDamage(cause)
			}
			if notify := h.store.options.Load().OnOffline; notify != nil {
				notify(h.id, err)
			}
		})
	}
	return h.usable()
}

func (h *health) offlineError(cause error) error {
	if diskio.IsDamage(cause) {
		return protocol.Errorf(kerr.KafkaStorageError, "log %s is offline: %w; unless another broker has a sound copy, stop this one and run klamm repair", h.id, cause)
	}
	return protocol.Errorf(kerr.KafkaStorageError, "log %s is offline: %w", h.id, cause)
}

// canceled returns an error once a reader's context has ended. Its code is one on
// which every client tries again, as it should if the broker is stopping.
func (h *health) canceled(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return protocol.Errorf(kerr.NotLeaderForPartition, "the read of log %s was given up: %w", h.id, err)
	}
	return nil
}

// readError is ioError for a read, which may also have ended with its context.
func (h *health) readError(ctx context.Context, err error) error {
	if err != nil && errors.Is(err, ctx.Err()) {
		return h.canceled(ctx)
	}
	return h.ioError(err)
}

// interrupted returns an error once long work on the log should stop.
func (h *health) interrupted() error {
	if h.isClosing() {
		return h.closedError()
	}
	return h.usable()
}

func (h *health) isClosing() bool {
	select {
	case <-h.closing:
		return true
	default:
		return false
	}
}

func (h *health) closedError() error {
	return protocol.Errorf(kerr.NotLeaderForPartition, "log %s is closed", h.id)
}

func (h *health) logger() *zerolog.Logger {
	return new(h.store.logger.With().Stringer("partition", h.id).Logger())
}
