// Package wait runs package groupwait inside the broker, for the HTTP API and the Go API.
// It adds what only a broker knows: where consumers began, and the doctor's findings.
package wait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/events"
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
			if err := checkOffsetsVisible(ctx, handler, session, broker, request); err != nil {
				return nil, err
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

// checkOffsetsVisible fails a request for a group's offsets whose answer would leave out a topic that the
// session may not describe, since the wait would then end without that topic. The error does not name it.
func checkOffsetsVisible(ctx context.Context, handler *api.Handler, session *auth.Session, broker int32, request kmsg.Request) error {
	key := kmsg.Key(request.Key())
	if !handler.Guard.EnforcesACLs() || key != kmsg.OffsetFetch && key != kmsg.DescribeShareGroupOffsets {
		return nil
	}
	response, err := handler.Perform(ctx, &auth.Session{Principal: auth.Owner, Host: session.Host}, broker, request)
	var topics []string
	switch response := response.(type) {
	case *kmsg.OffsetFetchResponse:
		err = cmp.Or(err, kerr.ErrorForCode(response.ErrorCode))
		for _, topic := range response.Topics {
			topics = append(topics, topic.Topic)
		}
	case *kmsg.DescribeShareGroupOffsetsResponse:
		for _, group := range response.Groups {
			err = cmp.Or(err, kerr.ErrorForCode(group.ErrorCode))
			for _, topic := range group.Topics {
				topics = append(topics, topic.Topic)
			}
		}
	}
	for _, topic := range topics {
		if !handler.Guard.Allows(session, kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, topic) {
			handler.Events.Record(events.Denial(events.Actor{Principal: session.Principal, Address: session.Host, ClientID: api.HTTPClientID},
				kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, topic))
			return protocol.Errorf(kerr.TopicAuthorizationFailed, "the group has offsets in a topic that %s may not describe", session.Principal)
		}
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
