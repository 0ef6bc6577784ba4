package protocol

import "github.com/twmb/franz-go/pkg/kmsg"

// TwoPhaseCommit is the last of the ACL operations, which kmsg has no name for.
const TwoPhaseCommit kmsg.ACLOperation = 15

// OperationName returns Kafka's name for an ACL operation.
func OperationName(operation kmsg.ACLOperation) string {
	if operation == TwoPhaseCommit {
		return "TWO_PHASE_COMMIT"
	}
	return operation.String()
}
