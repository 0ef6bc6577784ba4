// Package wait runs package groupwait inside the broker, for the HTTP API and the Go API.
// It adds what only a broker knows: where consumers began, and the doctor's findings.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/internal/groupwait"
	"github.com/klamm/klamm/protocol"
)

// diagnosisTimeout bounds the doctor's look after a wait has failed.
const diagnosisTimeout = time.Second

// For waits with a session's rights. It calls node for each request, so that the wait outlasts
// the broker that it began on; node returns nil while none is serving.
func For(ctx context.Context, node func() *api.Handler, session *auth.Session, goal groupwait.Goal) error {
	err := groupwait.Wait(ctx, groupwait.Cluster{
		Ask: func(ctx context.Context, broker int32, request kmsg.Request) (kmsg.Response, error) {
			handler := node()
			if handler == nil {
				return nil, errors.New("no broker of this process is serving clients")
			}
			if broker == groupwait.AnyBroker {
				broker = handler.NodeID
			}
			return handler.Perform(ctx, session, broker, request)
		},
		FirstFetches: func(ctx context.Context) map[protocol.TopicPartition]int64 {
			if handler := node(); handler != nil {
				return handler.Observer.Survey(ctx).FirstFetches(handler.Metadata.Image(), goal.Group)
			}
			return nil
		},
	}, goal)
	if handler := node(); handler != nil && errors.Is(err, context.DeadlineExceeded) {
		return diagnose(ctx, handler, session, goal.Group, err)
	}
	return err
}

// diagnose adds the doctor's findings on a group to an error.
func diagnose(ctx context.Context, handler *api.Handler, session *auth.Session, group string, err error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diagnosisTimeout)
	defer cancel()
	report := doctor.Examine(ctx, doctor.Case{
		Survey: handler.Observer.Survey(ctx), Image: handler.Metadata.Image(), Probe: handler.Observer.Probe, Group: group,
		May: func(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
			return handler.Guard.Allows(session, operation, kind, name)
		},
	})
	for _, finding := range report.Findings {
		err = fmt.Errorf("%w\n%s: %s. %s", err, finding.Kind, finding.Evidence, finding.Advice)
	}
	return err
}
