package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// IDs returns every node's id, in the order of Addrs.
func (f *Fleet) IDs() []int32 {
	var ids []int32
	for _, s := range f.seats {
		ids = append(ids, s.id)
	}
	return ids
}

// ActiveController returns the running node that leads the controllers, if any.
func (f *Fleet) ActiveController() (id int32, ok bool) {
	for _, s := range f.seats {
		if n := s.node.Load(); n != nil && n.cluster.ActiveController() {
			return s.id, true
		}
	}
	return -1, false
}

// Stop shuts a node down as SIGTERM would, handing its leadership over first.
func (f *Fleet) Stop(id int32) error {
	return f.end(id, func(n *node) error {
		n.handOver()
		return n.close()
	})
}

// Kill ends a node as kill -9 would: it tells nobody, and its next start is unclean.
func (f *Fleet) Kill(id int32) error { return f.end(id, (*node).kill) }

func (f *Fleet) end(id int32, how func(*node) error) error {
	s, err := f.seat(id)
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
// and returns once they all serve clients. If it fails they all stay stopped.
func (f *Fleet) Restart(ctx context.Context, ids ...int32) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(f.closing, func() { cancel(errClosed) })()

	// Seats are always locked in the order of their ids.
	var seats []*seat
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		s, err := f.seat(id)
		if err != nil {
			return err
		}
		s.changing.Lock()
		defer s.changing.Unlock()
		if s.node.Load() != nil {
			return fmt.Errorf("node %d is already running", id)
		}
		seats = append(seats, s)
	}
	if f.closing.Err() != nil {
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
	for _, s := range seats {
		n, err := f.bind(s.settings)
		if err != nil {
			return err
		}
		nodes = append(nodes, n)
	}
	if err := f.launch(ctx, nodes); err != nil {
		return err
	}
	for i, n := range nodes {
		n.serveClients()
		seats[i].node.Store(n)
	}
	return nil
}

func (f *Fleet) seat(id int32) (*seat, error) {
	at := slices.IndexFunc(f.seats, func(s *seat) bool { return s.id == id })
	if at < 0 {
		return nil, fmt.Errorf("there is no node %d here, only %v", id, f.IDs())
	}
	return f.seats[at], nil
}
