package mirror

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror/source"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// sourceTimeout bounds each question to a source.
const sourceTimeout = 30 * time.Second

// remote asks a mirror's source about all but its records. It never changes anything there.
type remote struct {
	// mirror is as it was when the client was made.
	mirror   *metadata.Mirror
	patterns mirroradmin.Patterns
	client   *kgo.Client
	// release closes the client in the background.
	release context.CancelFunc
}

func (s *Service) connect(mirror *metadata.Mirror) (*remote, error) {
	patterns, err := mirroradmin.ParsePatterns(mirror.Topics)
	if err != nil {
		return nil, err
	}
	leave, entered := s.tasks.Enter()
	if !entered {
		return nil, errStopping
	}
	versions := kversion.Stable()
	// Later versions name topics by id, which the client would have to look up.
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	client, err := source.Open(mirror.Client, s.options.Dial, kgo.MaxVersions(versions), kgo.RequestRetries(2))
	if err != nil {
		leave()
		return nil, err
	}
	ctx, release := context.WithCancel(s.tasks.Context())
	context.AfterFunc(ctx, func() {
		defer leave()
		client.Close()
	})
	return &remote{mirror: mirror, patterns: patterns, client: client, release: release}, nil
}

// selects reports whether the mirror is for a topic. Records cannot be read without their schemas, so those come with any.
func (r *remote) selects(topic string) bool {
	return !isInternal(topic) && (topic == protocol.SchemasTopic || r.patterns.Match(topic))
}

func isInternal(topic string) bool {
	return protocol.IsInternalTopic(topic) || topic == metadata.LogTopic || topic == "__remote_log_metadata"
}

// ask sends a request to the source, or to one of its brokers.
func ask[Response kmsg.Response](ctx context.Context, to kmsg.Requestor, request kmsg.Request) (none Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	response, err := to.Request(ctx, request)
	if err != nil {
		return none, explain(err)
	}
	return response.(Response), nil
}

// askAll sends a request that several brokers answer in parts. It returns the parts that came, also with an error.
func askAll[Response kmsg.Response](ctx context.Context, r *remote, request kmsg.Request) (parts []Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	for _, shard := range r.client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			err = explain(shard.Err)
		} else {
			parts = append(parts, shard.Resp.(Response))
		}
	}
	return parts, err
}

// explain adds the likely cause to an error of the client.
func explain(err error) error {
	_, closed := errors.AsType[*kgo.ErrFirstReadEOF](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the source does not answer in time")
	case closed, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return fmt.Errorf("the source closed the connection, as a listener does that wants TLS or a login, which --from-config gives: %w", err)
	case untrusted:
		return fmt.Errorf("the source's certificate does not pass the trust store of --from-config: %w", err)
	case plain:
		return fmt.Errorf("that port does not speak TLS, which security.protocol in --from-config asks for: %w", err)
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return fmt.Errorf("the source refuses the login of --from-config: %w", err)
	}
	return err
}
