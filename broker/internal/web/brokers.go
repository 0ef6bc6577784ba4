package web

import (
	"net"
	"slices"
	"strconv"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
)

func init() { enter("GET /api/v1/brokers", (*visit).brokers) }

const brokerDown = "down"

type clusterView struct {
	ClusterID string `json:"clusterId"`
	// Node is the broker that answered, and Principal whom it took the asker for.
	Node      int32         `json:"node"`
	Principal string        `json:"principal"`
	Brokers   []*brokerView `json:"brokers"`
	Gaps      []string      `json:"gaps,omitempty"`
}

type brokerView struct {
	ID        int32    `json:"id"`
	State     string   `json:"state"`
	Rack      string   `json:"rack"`
	Listeners []string `json:"listeners"`
	// These count the partitions of the topics that the asker may see.
	Leaders   int        `json:"leaders"`
	Replicas  int        `json:"replicas"`
	OutOfSync int        `json:"outOfSync"`
	Disks     []diskView `json:"disks"`
}

type diskView struct {
	Path        string `json:"path"`
	TotalBytes  int64  `json:"totalBytes"`
	UsableBytes int64  `json:"usableBytes"`
}

func (v *visit) brokers() (any, error) {
	survey := v.node.Observer.Survey(v)
	view := clusterView{ClusterID: v.image.ClusterID(), Node: v.node.NodeID, Principal: v.session.Principal, Gaps: survey.Gaps}
	byID, seesCluster := map[int32]*brokerView{}, v.seesCluster()
	ownListener := v.node.Server.Gate(v.server.gateName).Listener.Name
	for _, broker := range v.image.Brokers() {
		b := &brokerView{ID: broker.ID, State: stateOf(survey, broker), Rack: broker.Rack, Listeners: []string{}, Disks: []diskView{}}
		for _, e := range broker.Endpoints {
			if seesCluster || e.Listener == ownListener {
				b.Listeners = append(b.Listeners, e.Listener+"://"+net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))))
			}
		}
		view.Brokers, byID[b.ID] = append(view.Brokers, b), b
	}
	for topic := range v.image.Topics() {
		if v.seesTopic(topic.Name) {
			countReplicas(byID, topic)
		}
	}
	if seesCluster {
		for _, disk := range survey.Disks {
			if b := byID[disk.Broker]; b != nil {
				b.Disks = append(b.Disks, diskView{disk.Path, disk.TotalBytes, disk.UsableBytes})
			}
		}
	}
	return view, nil
}

func stateOf(survey *observe.Survey, broker *metadata.Broker) string {
	switch {
	case survey.IsDown(broker):
		return brokerDown
	case broker.ShuttingDown:
		return "stopping"
	}
	return "up"
}

func countReplicas(brokers map[int32]*brokerView, topic *metadata.Topic) {
	for _, p := range topic.Partitions {
		for _, id := range p.Replicas {
			if b := brokers[id]; b != nil {
				b.Replicas++
				// The image may not know yet that the broker is down.
				if p.Leader == id && b.State != brokerDown {
					b.Leaders++
				}
				if !slices.Contains(p.ISR, id) || b.State == brokerDown {
					b.OutOfSync++
				}
			}
		}
	}
}
