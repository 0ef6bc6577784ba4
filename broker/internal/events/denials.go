package events

import "github.com/twmb/franz-go/pkg/kmsg"

// Denial returns the event for an operation that the ACLs do not allow.
func Denial(actor Actor, operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) Event {
	return Event{Kind: AccessDenied, Resource: Resource(kind, name), Outcome: Denied, Actor: actor, Details: Details{"operation": operation.String()}}
}

// RecordFailedLogin records a client that has not proved who it is. It leaves
// out the name that was tried, since people type their passwords in that place too.
func (r *Recorder) RecordFailedLogin(actor Actor, listener string, reason error) {
	r.Record(Event{Kind: LoginFailed, Resource: "listener:" + listener, Outcome: Denied, Actor: actor, Details: Details{"reason": r.options.Redact(reason).Error()}})
}
