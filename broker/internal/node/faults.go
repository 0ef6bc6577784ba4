package node

import (
	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/fault"
)

// Faults returns nil unless the process was started with them.
func (p *Process) Faults() *fault.Injector { return p.faults }

func (p *Process) allowFaults() {
	level := zerolog.WarnLevel
	if p.options.NoSync { // a throwaway broker is what faults are for
		level = zerolog.InfoLevel
	}
	p.options.Logger.WithLevel(level).Msg("faults are on: whoever may alter the cluster can stop brokers and fail requests")
	p.faults = fault.New(fault.Options{Process: p, Nodes: p.faultTargets, Serves: api.Serves, Logger: p.options.Logger})
}

func (p *Process) faultTargets() (nodes []fault.Node) {
	for _, n := range p.Serving() {
		nodes = append(nodes, fault.Node{ID: n.NodeID, Metadata: n.Metadata, Forwarder: n.Forwarder, Replicas: n.Replicas, Coordinator: n.Coordinator, Running: n.Running})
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
