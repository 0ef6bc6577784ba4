package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// IDs returns every node's id, in the order of Addrs.
func (p *Process) IDs() []int32 {
	var ids []int32
	for _, s := range p.slots {
		ids = append(ids, s.id)
	}
	return ids
}

// ActiveController returns the running node that leads the controllers, if any.
func (p *Process) ActiveController() (id int32, ok bool) {
	for _, s := range p.slots {
		if n := s.node.Load(); n != nil && n.cluster.ActiveController() {
			return s.id, true
		}
	}
	return -1, false
}

// Stop shuts a node down as SIGTERM would, handing its leadership over first.
func (p *Process) Stop(id int32) error {
	return p.end(id, func(n *node) error {
		n.handOver()
		return n.close()
	})
}

// Kill ends a node as kill -9 would: it tells nobody, and its next start is unclean.
func (p *Process) Kill(id int32) error { return p.end(id, (*node).kill) }

func (p *Process) end(id int32, how func(*node) error) error {
	s, err := p.slot(id)
	if err != nil {
		return err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	n := s.node.Swap(nil)
	if n == nil {
		return fmt.Errorf("node %d is not running", id)
	}
	return how(n)
}

// Restart starts stopped nodes together, on their old ports and directories,
// and returns once they all serve clients and have recovered their logs. If it
// fails they all stay stopped.
func (p *Process) Restart(ctx context.Context, ids ...int32) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.closing, func() { cancel(errClosed) })()

	// Slots are always locked in the order of their ids.
	var slots []*slot
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		s, err := p.slot(id)
		if err != nil {
			return err
		}
		s.changing.Lock()
		defer s.changing.Unlock()
		if s.node.Load() != nil {
			return fmt.Errorf("node %d is already running", id)
		}
		slots = append(slots, s)
	}
	if p.closing.Err() != nil {
		return errClosed
	}

	var nodes []*node
	defer func() {
		if err != nil {
			for _, n := range nodes {
				err = errors.Join(err, n.close())
			}
		}
	}()
	for _, s := range slots {
		n, err := p.bind(s.settings)
		if err != nil {
			return err
		}
		nodes = append(nodes, n)
	}
	if err := p.launch(ctx, nodes); err != nil {
		return err
	}
	for _, n := range nodes {
		n.serveClients()
	}
	if err := awaitRecovery(ctx, nodes); err != nil {
		return err
	}
	for i, n := range nodes {
		slots[i].node.Store(n)
	}
	return nil
}

func (p *Process) slot(id int32) (*slot, error) {
	at := slices.IndexFunc(p.slots, func(s *slot) bool { return s.id == id })
	if at < 0 {
		return nil, fmt.Errorf("there is no node %d here, only %v", id, p.IDs())
	}
	return p.slots[at], nil
}
