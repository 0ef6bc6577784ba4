package observe

import (
	"context"
	"errors"
	"fmt"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/storage"
)

// Stray is what a broker has set aside in a log directory.
type Stray struct {
	Broker int32
	storage.Stray
}

// DamagedReplica is a replica that is damaged, or is being copied anew.
type DamagedReplica struct {
	Broker int32
	replica.Damage
}

func (o *Observer) surveyDamage(survey *Survey) {
	survey.StraysOf = []int32{o.options.NodeID}
	for _, stray := range o.options.Replicas.Store().Strays() {
		survey.Strays = append(survey.Strays, Stray{o.options.NodeID, stray})
	}
	for _, damage := range o.options.Replicas.Damaged() {
		survey.Damaged = append(survey.Damaged, DamagedReplica{o.options.NodeID, damage})
	}
}

// removal is a broker's answer when it is asked to remove a stray.
type removal struct {
	Found bool
	Error string
}

// RemoveStray has a broker delete one of its strays. It reports false if the broker has none at that path.
func (o *Observer) RemoveStray(ctx context.Context, broker int32, path string) (found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	a, err := o.ask(ctx, broker, question{RemoveStray: path})
	switch {
	case err != nil:
		return false, fmt.Errorf("broker %d did not answer: %w", broker, err)
	case a.Removal == nil:
		return false, fmt.Errorf("the disk of broker %d does not answer", broker)
	case a.Removal.Error != "":
		return true, errors.New(a.Removal.Error)
	}
	return a.Removal.Found, nil
}

func (o *Observer) removeStray(path string) *removal {
	found, err := o.options.Replicas.Store().RemoveStray(path)
	if err != nil {
		return &removal{found, err.Error()}
	}
	return &removal{Found: found}
}
