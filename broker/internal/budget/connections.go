package budget

import "fmt"

// Kind says whose a connection is.
type Kind int

const (
	// Client is a connection to a Kafka listener that clients use.
	Client Kind = iota
	// HTTP is a connection to an HTTP port.
	HTTP
	// Node is a connection to another node, or to a listener that only nodes use.
	Node
	kinds
)

// The fixed cost of a connection: its goroutine, its structures and its shares
// that are too small to count, and under TLS its keys and record buffers.
const (
	PlainBytes = 16 << 10
	TLSBytes   = 64 << 10
)

// maxEighths is the part of the connections' memory that each kind may take.
// Clients and HTTP together leave an eighth to the nodes.
var maxEighths = [kinds]int64{Client: 6, HTTP: 1, Node: 8}

// hasSocketFor keeps some sockets from clients for HTTP, and as many from both for the
// nodes. Neither needs more as the limit rises, so clients get nearly all of a large one.
func (s *seats) hasSocketFor(kind Kind, sockets int64) bool {
	kept := min(sockets/8, 64+sockets/32)
	most := [kinds]int64{Client: sockets - 2*kept, HTTP: sockets / 8, Node: sockets}
	return s.byKind[kind].sockets < most[kind] && s.all.sockets < sockets &&
		(kind == Node || s.byKind[Client].sockets+s.byKind[HTTP].sockets < sockets-kept)
}

// seats counts the open connections.
type seats struct {
	byKind [kinds]seating
	all    seating
}

type seating struct{ sockets, bytes int64 }

func (s *seats) add(kind Kind, sockets, bytes int64) {
	for _, sum := range [...]*seating{&s.byKind[kind], &s.all} {
		sum.sockets += sockets
		sum.bytes += bytes
	}
}

// Open admits a connection with a fixed cost, if there is a descriptor and memory
// for it. evict must close the connection without blocking.
func (b *Budget) Open(kind Kind, costBytes int64, evict func(reason error)) (*Account, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	own, all := b.seats.byKind[kind], b.seats.all
	bytes := b.limits.ConnectionBytes
	switch {
	case !b.seats.hasSocketFor(kind, int64(b.limits.Sockets)):
		return nil, fmt.Errorf("the limit on open files leaves room for no more than the %d such connections that are open; raise ulimit -n", own.sockets)
	case own.bytes+costBytes > bytes/8*maxEighths[kind] || all.bytes+costBytes > bytes:
		return nil, fmt.Errorf("the memory limit leaves room for no more than the %d such connections that are open", own.sockets)
	}
	b.seats.add(kind, 1, costBytes)
	b.opened++
	a := &Account{budget: b, number: b.opened, kind: kind, cost: costBytes, evict: evict}
	a.Reading.budget, a.Writing.budget, a.Waiting.budget, a.Queued.budget = b, b, b, b
	a.node.Store(kind == Node)
	b.accounts[a] = struct{}{}
	return a, nil
}

// Close gives the connection's place back. Its shares are released by their
// owners. It may be called again.
func (a *Account) Close() {
	b := a.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if _, open := b.accounts[a]; !open {
		return
	}
	delete(b.accounts, a)
	b.seats.add(a.kind, -1, -a.cost)
	if len(b.accounts) == 0 && b.sweeper != nil && b.sweeper.Stop() {
		b.sweeping.Store(false)
	}
}
