package link

import (
	"errors"
	"fmt"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// ErrIncompatible is wrapped by the error of [Answer] if the caller's release rules out one cluster.
var ErrIncompatible = errors.New("the releases do not work together")

// Versions is what each end of a greeting says of its release and its metadata.
type Versions struct {
	// Supports is filled in by [Greet] and [Answer]. The first release sends none.
	Supports metadata.VersionRange
	// Cluster is the cluster's version as far as the node's own metadata shows.
	Cluster metadata.ClusterVersion
}

// agreeWith sets Agreed, or else the refusal. Both ends come to the same result.
//
// A node whose oldest version the cluster has yet to reach is not refused here. The
// other end's metadata may be behind, so that is for the active controller to judge.
func (w *Welcome) agreeWith(hello Hello) {
	older, newer := w.Versions, hello.Versions
	olderID, newerID := w.From.NodeID, hello.From.NodeID
	if newer.Supports.Newest < older.Supports.Newest {
		older, newer, olderID, newerID = newer, older, newerID, olderID
	}
	w.Agreed = 0
	switch tooOld := older.Supports.CheckNotTooOld(olderID, newer.Cluster); {
	case older.Supports.Newest <= 0:
		w.Refusal = fmt.Sprintf("node %d runs the first release of Klamm, which cannot share a cluster with node %d's later one; "+
			"stop every node of the cluster, and then start them all on the later release", olderID, newerID)
	case tooOld != nil:
		w.Refusal = tooOld.Error()
	case older.Supports.Newest < newer.Supports.Oldest:
		w.Refusal = fmt.Sprintf("node %d supports cluster versions up to %d, and node %d none below %d; first upgrade every node to a release that supports both",
			olderID, older.Supports.Newest, newerID, newer.Supports.Oldest)
	default:
		w.Agreed = older.Supports.Newest
	}
}
