package fleet

import (
	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/fault"
)

// Faults returns nil unless the fleet was started with them.
func (f *Fleet) Faults() *fault.Injector { return f.faults }

func (f *Fleet) allowFaults() {
	f.options.Logger.Warn().Msg("faults are on: whoever may alter the cluster can stop brokers and fail requests")
	f.faults = fault.New(fault.Options{Fleet: f, Nodes: f.faultTargets, Serves: api.Serves, Logger: f.options.Logger})
}

func (f *Fleet) faultTargets() (nodes []fault.Node) {
	for _, n := range f.Serving() {
		nodes = append(nodes, fault.Node{ID: n.NodeID, Cluster: n.Cluster, Replicas: n.Replicas, Coordinator: n.Coordinator, Running: n.Running})
	}
	return nodes
}

// held is what a node's replicas ask about holds: nil, and so free, without faults.
func (n *node) held() func(topic string, broker int32) bool {
	if n.faults == nil {
		return nil
	}
	return n.faults.Holds
}
