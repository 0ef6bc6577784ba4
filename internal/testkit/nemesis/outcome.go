package nemesis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/vfs"
)

// Outcome is what a run has left to check.
type Outcome struct {
	History *history.History
	Summary string
	// Err says what got stuck or crashed.
	Err error
}

// Patiently gives a healed cluster the time that it may need.
func (p Plan) Patiently(wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), p.stretched(Patience))
	defer cancel()
	return wait(ctx)
}

// Finish follows [Nemesis.Run]. It stops the clients, and reads all that the cluster will serve.
func (n *Nemesis) Finish() (outcome Outcome) {
	n.Note("final reads")
	outcome.History, outcome.Err = n.Load.Finish(context.Background(), n.plan.stretched(Patience))
	if n.stuck == nil {
		n.stuck = n.plan.Patiently(n.Load.AwaitInSync)
	}
	outcome.Summary = fmt.Sprintf("%d brokers: %s; %s", len(n.Cluster), n.Summary(), outcome.History.Summary())
	return outcome
}

// StopCluster comes last. It stops the brokers, adds what their files hold to a history,
// and returns what got stuck or crashed in the whole run.
func (n *Nemesis) StopCluster(h *history.History) error {
	err := n.collectReplicas(h)
	return errors.Join(n.stuck, err, n.Cluster.crashes())
}

// KeepEvidence copies the data of a stopped cluster, and its history, into a directory.
func KeepEvidence(dir string, cluster Cluster, recorded *history.History) error {
	encoded, err := json.Marshal(recorded)
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "history.json"), encoded, 0o644))
	for _, broker := range cluster {
		fs, data := broker.Disk().Files()
		err = errors.Join(err, copyOut(fs, data, filepath.Join(dir, fmt.Sprint("data-", broker))))
	}
	return err
}

func copyOut(fs vfs.FS, from, to string) error {
	entries, err := fs.List(from)
	err = errors.Join(err, os.Mkdir(to, 0o755))
	for _, entry := range entries {
		from, to := filepath.Join(from, entry.Name), filepath.Join(to, entry.Name)
		if entry.IsDir {
			err = errors.Join(err, copyOut(fs, from, to))
			continue
		}
		data, readErr := vfs.ReadFile(fs, from)
		err = errors.Join(err, readErr, os.WriteFile(to, data, 0o644))
	}
	return err
}
