package cluster

import (
	"context"
	"errors"
	"sync"

	"github.com/klamm/klamm/broker/internal/cluster/link"
)

// survey is what the other listed voters say of themselves.
type survey struct {
	welcomes map[int32]link.Welcome
	failures map[int32]error
}

func (s survey) foundLeader() bool {
	for _, welcome := range s.welcomes {
		if welcome.Leading {
			return true
		}
	}
	return false
}

func (n *Node) survey(ctx context.Context) survey {
	result := survey{welcomes: map[int32]link.Welcome{}, failures: map[int32]error{}}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for id, address := range n.voters.Load() {
		if id == n.self.ID {
			continue
		}
		asking.Go(func() {
			welcome, err := n.inquire(ctx, id, address)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				result.failures[id] = err
			} else {
				result.welcomes[id] = welcome
			}
		})
	}
	asking.Wait()
	return result
}

// verdict returns the refusal that settles that this node is the stranger: the
// leader's, or that of a majority. Any other may come from the stranger itself.
func (n *Node) verdict(failures map[int32]error) error {
	refusals := 0
	for _, err := range failures {
		if refused, ok := errors.AsType[*refusal](err); ok {
			if refusals++; refused.Leading || refusals > len(n.voters.Load())/2 {
				return refused
			}
		}
	}
	return nil
}
