package nemesis

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Fault is one kind. Its Make returns what it hit, and a nil heal if it cannot be made now.
type Fault struct {
	Name string
	Make func(*Nemesis) (what string, heal func())
}

// Faults returns the kinds that every rig can make, and those of one rig's own.
func Faults(own ...Fault) []Fault { return slices.Concat(commonFaults, own) }

var commonFaults = []Fault{
	{"kill", (*Nemesis).kill},
	{"kill-several", (*Nemesis).killSeveral},
	{"kill-in-turn", (*Nemesis).killInTurn},
	{"stop", (*Nemesis).stop},
	{"pause", (*Nemesis).pause},
	{"cut", (*Nemesis).cut},
	{"cut-last-in-sync", (*Nemesis).cutLastInSync},
	{"cut-and-kill-rest", (*Nemesis).cutAndKillRest},
	{"cut-several", (*Nemesis).cutSeveral},
	{"cut-all", (*Nemesis).cutAll},
	{"cut-all-and-wipe", (*Nemesis).cutAllAndWipe},
	{"wipe", (*Nemesis).wipe},
	{"fill", (*Nemesis).fill},
	{"flip-bits", (*Nemesis).flipBits},
	{"cut-files", (*Nemesis).cutFiles},
	{"partition", (*Nemesis).partition},
	{"partition-controller", (*Nemesis).partitionController},
	{"partition-one-way", (*Nemesis).partitionOneWay},
	{"partition-port", (*Nemesis).partitionPort},
	{"partition-link", (*Nemesis).partitionLink},
	{"lose-replies", (*Nemesis).loseReplies},
	{"reassign", (*Nemesis).reassign},
	{"cancel-reassignment", (*Nemesis).cancelReassignment},
	{"elect", (*Nemesis).elect},
	{"churn", (*Nemesis).Churn},
}

// Victim returns a broker with no fault in its process or disk, or nil. One time
// in three it is the active controller.
func (n *Nemesis) Victim() Broker {
	free := Shuffled(n.Luck, n.Cluster.without(n.busy...))
	if len(free) == 0 {
		return nil
	}
	if n.Luck.IntN(3) == 0 {
		if controller := n.Controller(); slices.Contains(free, controller) {
			return controller
		}
	}
	return free[0]
}

// Controller returns the active one, or the first if there seems to be none.
func (n *Nemesis) Controller() Broker {
	ctx, cancel := context.WithTimeout(context.Background(), n.plan.stretched(time.Second))
	defer cancel()
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response, err := request.RequestWith(ctx, n.Load.Client())
	if err != nil || len(response.Topics) == 0 {
		return n.Cluster[0]
	}
	return n.Cluster[max(response.Topics[0].Partitions[0].LeaderID, 1)-1]
}
