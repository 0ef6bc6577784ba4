package faults

import (
	"fmt"
	"time"
)

func (n *nemesis) drop(matches ...string) (heal func()) {
	n.tables++
	return drop(n.t, fmt.Sprint("fault", n.tables), matches...)
}

// sides splits the brokers into a minority and the rest.
func (n *nemesis) sides() (few, many cluster) {
	all, size := shuffled(n.luck, n.cluster), 1+n.luck.IntN(len(n.cluster)/2)
	return all[:size], all[size:]
}

// separate leaves the clients in reach of both sides.
func (n *nemesis) separate(few, many cluster) (string, func()) {
	return fmt.Sprint(few, " from ", many), n.drop(packets(few, many), packets(many, few))
}

// partition sometimes leaves a broker that can reach both sides.
func (n *nemesis) partition() (string, func()) {
	few, many := n.sides()
	return n.separate(few, many[n.luck.IntN(2):])
}

func (n *nemesis) partitionController() (string, func()) {
	controller := n.controller()
	return n.separate(cluster{controller}, n.cluster.without(controller))
}

// partitionOneWay drops either the packets of one side, or the connections that it makes.
func (n *nemesis) partitionOneWay() (string, func()) {
	from, to := n.sides()
	if n.luck.IntN(2) == 0 {
		from, to = to, from
	}
	if n.luck.IntN(2) == 0 {
		return fmt.Sprint("packets from ", from, " to ", to), n.drop(packets(from, to))
	}
	return fmt.Sprint("connections from ", from, " to ", to), n.drop(append(connections(from, to, clientPort), connections(from, to, controllerPort)...)...)
}

// partitionPort cuts replication and spares the controllers, or the other way round.
func (n *nemesis) partitionPort() (string, func()) {
	few, many := n.sides()
	port := []int{clientPort, controllerPort}[n.luck.IntN(2)]
	return fmt.Sprint(port, " between ", few, " and ", many), n.drop(append(connections(few, many, port), connections(many, few, port)...)...)
}

// partitionLink keeps one broker from one other, which the cluster can live with,
// until it has given requests up. TCP may still deliver those later.
func (n *nemesis) partitionLink() (string, func()) {
	pair := shuffled(n.luck, n.cluster)[:2]
	heal := n.drop(connections(pair[:1], pair[1:], clientPort)...)
	n.note("dropping connections from %v to %v", pair[0], pair[1])
	time.Sleep(5 * time.Second)
	return fmt.Sprint(pair), heal
}

// loseReplies lets a broker carry out what clients ask, and never tell them.
func (n *nemesis) loseReplies() (string, func()) {
	victim := shuffled(n.luck, n.cluster)[0]
	return victim.String(), n.drop(victim.replies())
}
