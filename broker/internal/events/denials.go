package events

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Denial returns the event for an operation that the ACLs do not allow.
func Denial(actor Actor, operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) Event {
	return Event{Kind: AccessDenied, Resource: Resource(kind, name), Outcome: Denied, Actor: actor, Details: Details{"operation": operation.String()}}
}

// RecordFailedLogin records a client that has not proved who it is. It gives the name that was
// tried only if the reason says that it is a user's, since people type their passwords in that place too.
func (r *Recorder) RecordFailedLogin(actor Actor, listener string, reason error) {
	details := Details{"reason": r.options.Redact(reason).Error()}
	var known interface{ KnownUser() string }
	if errors.As(reason, &known) {
		details["user"] = r.options.Redact(errors.New(known.KnownUser())).Error()
	}
	r.Record(Event{Kind: LoginFailed, Resource: "listener:" + listener, Outcome: Denied, Actor: actor, Details: details})
}
