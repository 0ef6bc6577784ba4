package active

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func (s *session) ask(ctx context.Context, question Question) (Answer, error) {
	request := kmsg.RequestForKey(question.Key)
	if request == nil || question.Version < 0 || question.Version > request.MaxVersion() {
		return Answer{}, protocol.Errorf(kerr.UnsupportedVersion, "the active controller does not know version %d of API %d", question.Version, question.Key)
	}
	request.SetVersion(question.Version)
	if err := request.ReadFrom(question.Body); err != nil {
		return Answer{}, protocol.Errorf(kerr.InvalidRequest, "reading %s: %w", kmsg.NameForKey(question.Key), err)
	}
	ctx = askedBy(ctx, question.Actor, request)

	response, err := s.changeQuorum(ctx, request)
	outcome := Outcome{Index: s.Loader.Image().Index()}
	if response == nil {
		response, outcome, err = s.answer(ctx, question.Client, request)
	}
	if err != nil {
		return Answer{}, err
	}
	response.SetVersion(question.Version)
	return Answer{Outcome: outcome, Body: response.AppendTo(nil)}, nil
}

func (s *session) answer(ctx context.Context, client Client, request kmsg.Request) (kmsg.Response, Outcome, error) {
	run := s.decide
	if controller.IsReadOnly(request) {
		run = s.read
	}
	var response kmsg.Response
	mutations := s.mutationsOf(client)
	outcome, err := s.onceCaughtUp(ctx, run, func(c controller.Controller) (records []metadata.Record, err error) {
		switch request := request.(type) {
		case *kmsg.DescribeQuorumRequest:
			response = s.describeQuorum(request)
			return nil, nil
		case *kmsg.CreateTopicsRequest:
			if err := s.checkNamesAreFree(c.Image, request); err != nil {
				return nil, err
			}
		}
		c.Principal, c.Charge = client.Principal, mutations.charge
		records, response, err = c.Decide(request)
		return records, err
	})
	mutations.report(response)
	return response, outcome, err
}

func (s *session) readIndex(ctx context.Context, _ struct{}) (Outcome, error) {
	return s.read(ctx, func(controller.Controller) ([]metadata.Record, error) { return nil, nil })
}
