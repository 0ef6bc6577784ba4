package faults

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// fault is one kind. Its make returns what it hit, and a nil heal if it cannot be made now.
type fault struct {
	name string
	make func(*nemesis) (what string, heal func())
}

var everyFault = []fault{
	{"kill", (*nemesis).kill},
	{"kill-several", (*nemesis).killSeveral},
	{"kill-in-turn", (*nemesis).killInTurn},
	{"stop", (*nemesis).stop},
	{"pause", (*nemesis).pause},
	{"cut", (*nemesis).cut},
	{"cut-last-in-sync", (*nemesis).cutLastInSync},
	{"cut-and-kill-rest", (*nemesis).cutAndKillRest},
	{"cut-several", (*nemesis).cutSeveral},
	{"cut-all", (*nemesis).cutAll},
	{"cut-all-and-wipe", (*nemesis).cutAllAndWipe},
	{"wipe", (*nemesis).wipe},
	{"fill", (*nemesis).fill},
	{hangDisk, (*nemesis).hangDisk},
	{"flip-bits", (*nemesis).flipBits},
	{"cut-files", (*nemesis).cutFiles},
	{jumpClock, (*nemesis).jumpClock},
	{"partition", (*nemesis).partition},
	{"partition-controller", (*nemesis).partitionController},
	{"partition-one-way", (*nemesis).partitionOneWay},
	{"partition-port", (*nemesis).partitionPort},
	{"partition-link", (*nemesis).partitionLink},
	{"lose-replies", (*nemesis).loseReplies},
	{"reassign", (*nemesis).reassign},
	{"cancel-reassignment", (*nemesis).cancelReassignment},
	{"elect", (*nemesis).elect},
	{"churn", (*nemesis).churn},
}

// victim returns a broker with no fault in its process or disk, or nil. One time
// in three it is the active controller.
func (n *nemesis) victim() *node {
	free := shuffled(n.luck, n.cluster.without(n.busy...))
	if len(free) == 0 {
		return nil
	}
	if n.luck.IntN(3) == 0 {
		if controller := n.controller(); slices.Contains(free, controller) {
			return controller
		}
	}
	return free[0]
}

// controller returns the active one, or the first if there seems to be none.
func (n *nemesis) controller() *node {
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Second)
	defer cancel()
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response, err := request.RequestWith(ctx, n.load.Client())
	if err != nil || len(response.Topics) == 0 {
		return n.cluster[0]
	}
	return n.cluster[max(response.Topics[0].Partitions[0].LeaderID, 1)-1]
}
