package nemesis

import (
	"fmt"
	"time"
)

// sides splits the brokers into a minority and the rest.
func (n *Nemesis) sides() (few, many Cluster) {
	all, size := Shuffled(n.Luck, n.Cluster), 1+n.Luck.IntN(len(n.Cluster)/2)
	return all[:size], all[size:]
}

// separate leaves the clients in reach of both sides.
func (n *Nemesis) separate(few, many Cluster) (string, func()) {
	return fmt.Sprint(few, " from ", many), n.drop(packets(few, many), packets(many, few))
}

// partition sometimes leaves a broker that can reach both sides.
func (n *Nemesis) partition() (string, func()) {
	few, many := n.sides()
	return n.separate(few, many[n.Luck.IntN(2):])
}

func (n *Nemesis) partitionController() (string, func()) {
	controller := n.Controller()
	return n.separate(Cluster{controller}, n.Cluster.without(controller))
}

// partitionOneWay drops either the packets of one side, or the connections that it makes.
func (n *Nemesis) partitionOneWay() (string, func()) {
	from, to := n.sides()
	if n.Luck.IntN(2) == 0 {
		from, to = to, from
	}
	if n.Luck.IntN(2) == 0 {
		return fmt.Sprint("packets from ", from, " to ", to), n.drop(packets(from, to))
	}
	return fmt.Sprint("connections from ", from, " to ", to), n.drop(append(connections(from, to, ClientPort), connections(from, to, ControllerPort)...)...)
}

// partitionPort cuts replication and spares the controllers, or the other way round.
func (n *Nemesis) partitionPort() (string, func()) {
	few, many := n.sides()
	port := []int{ClientPort, ControllerPort}[n.Luck.IntN(2)]
	return fmt.Sprint(port, " between ", few, " and ", many), n.drop(append(connections(few, many, port), connections(many, few, port)...)...)
}

// partitionLink keeps one broker from one other, which the cluster can live with,
// until it has given requests up. TCP may still deliver those later.
func (n *Nemesis) partitionLink() (string, func()) {
	pair := Shuffled(n.Luck, n.Cluster)[:2]
	heal := n.drop(connections(pair[:1], pair[1:], ClientPort)...)
	n.Note("dropping connections from %v to %v", pair[0], pair[1])
	n.Sleep(5 * time.Second)
	return fmt.Sprint(pair), heal
}

// loseReplies lets a broker carry out what clients ask, and never tell them.
func (n *Nemesis) loseReplies() (string, func()) {
	victim := Shuffled(n.Luck, n.Cluster)[0]
	return victim.String(), n.drop(replies(victim))
}

// connections matches both directions of the connections that some brokers make to a port of others.
func connections(from, to Cluster, port int) []Flow {
	return []Flow{{From: from, To: to, ToPort: port}, {From: to, To: from, FromPort: port}}
}

func packets(from, to Cluster) Flow { return Flow{From: from, To: to} }

func replies(from Broker) Flow { return Flow{From: Cluster{from}} }
