package membership

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/klamm/klamm/broker/internal/cluster/link"
)

// answers are what the other listed voters say of themselves.
type answers struct {
	welcomes map[int32]link.Welcome
	failures map[int32]error
}

// AnyVoterLeads asks the other listed voters, and reports whether one says that it leads.
func (m *Membership) AnyVoterLeads(ctx context.Context) bool {
	for _, welcome := range m.poll(ctx).welcomes {
		if welcome.Leading {
			return true
		}
	}
	return false
}

func (m *Membership) poll(ctx context.Context) answers {
	result := answers{welcomes: map[int32]link.Welcome{}, failures: map[int32]error{}}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for id, address := range m.voters.Load() {
		if id == m.self.ID {
			continue
		}
		asking.Go(func() {
			welcome, err := m.inquire(ctx, id, address)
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

// DecisiveRefusal returns the refusal that settles that this node does not belong: the
// leader's, or that of a majority. Any other may come from the node that is out of place.
func (m *Membership) DecisiveRefusal(failures map[int32]error) error {
	refusals := 0
	for _, err := range failures {
		if refused, ok := errors.AsType[*Refusal](err); ok {
			if refusals++; refused.Leading || refusals > len(m.voters.Load())/2 {
				return refused
			}
		}
	}
	return nil
}

// JoinByID makes one error of each controller's.
func JoinByID(failures map[int32]error) error {
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(failures)) {
		parts = append(parts, fmt.Sprintf("controller %d: %v", id, failures[id]))
	}
	return errors.New(strings.Join(parts, "; "))
}
