package nemesis

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/testkit/workload"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// harmedFiles is how many files one fault damages, each in a partition of its own.
const harmedFiles = 6

// harm damages an open file that has some bytes, and says how. consumed says that
// clients would get a wrong offset or epoch in it before the broker has read it.
type harm func(name string, file File, data []byte, consumed bool) (string, error)

func (n *Nemesis) flipBits() (string, func()) { return n.damage(n.flipBit) }
func (n *Nemesis) cutFiles() (string, func()) { return n.damage(n.cutFile) }

// damage harms the logs of one broker, which is running, stopped or killed. Like a lost
// disk, it comes only once until the cluster is whole again.
func (n *Nemesis) damage(do harm) (string, func()) {
	victim := n.Victim()
	if victim == nil || n.wiped || n.shrunk || !victim.Serving() || !n.Take(victim) {
		return "", nil
	}
	n.wiped = true
	state := []string{"running", "stopped", "killed"}[n.Luck.IntN(3)]
	switch state {
	case "stopped":
		victim.Terminate()()
	case "killed":
		n.crash(victim)
	}
	var harms []string
	_, dir := victim.Disk().Files()
	for _, path := range n.pickFiles(victim) {
		name, _ := filepath.Rel(dir, path) // it lies there
		consumed := slices.ContainsFunc(workload.Partitions(), func(p protocol.TopicPartition) bool { return p.String() == filepath.Dir(name) })
		// As in Kafka, a consumer's fetch trusts the indexes once the broker has loaded them.
		if consumed && state == "running" && strings.HasSuffix(name, "index") {
			continue
		}
		// A disk's own decay leaves the time on a file alone, and so gives a start no hint.
		silently := state != "running" && n.Luck.IntN(2) == 0
		how, err := victim.Disk().Change(path, silently, func(file File, data []byte) (string, error) {
			return do(name, file, data, consumed && (silently || state != "stopped"))
		})
		if !errors.Is(err, fs.ErrNotExist) { // a running broker may have removed it
			n.fail(err)
			harms = append(harms, fmt.Sprintf("%s %s (silently: %t)", name, how, silently))
		}
	}
	what, heal := fmt.Sprintf("%v, %s: %s", victim, state, strings.Join(harms, ", ")), func() {}
	if state != "running" {
		what, heal = n.restartSoon(victim, what)
	}
	n.beforeSettling = append(n.beforeSettling, func() error { return n.awaitCheck(victim) })
	return what, heal
}

// pickFiles chooses among the journal's and the partitions' files. Half are segments.
func (n *Nemesis) pickFiles(victim Broker) (paths []string) {
	disk, dir := victim.Disk().Files()
	find := func(dir, pattern string) []string { return Shuffled(n.Luck, glob(disk, dir, pattern)) }
	if journals := find(dir, "klamm-journal.*"); len(journals) > 0 && n.Luck.IntN(3) == 0 {
		return journals[:1] // it holds a part of every partition
	}
	for _, partition := range find(dir, "*-[0-9]") {
		if len(glob(disk, partition, "klamm-watermarks")) == 0 {
			continue
		}
		pattern := "*.log"
		if n.Luck.IntN(2) == 0 {
			pattern = Shuffled(n.Luck, []string{"*index", "*.snapshot", "klamm-checkpoint", "klamm-watermarks", "leader-epoch-checkpoint", "partition.metadata"})[0]
		}
		files := find(partition, pattern)
		if n.Luck.IntN(3) == 0 {
			slices.Sort(files)
			slices.Reverse(files) // the latest, which no checkpoint may cover yet
		}
		if len(files) > 0 && len(paths) < harmedFiles {
			paths = append(paths, files[0])
		}
	}
	return paths
}

// flipBit often aims at the start of a batch, which its CRC does not cover. Not so where
// a consumer would believe it: a consumer's fetch is sent unread, as in Kafka.
func (n *Nemesis) flipBit(name string, file File, data []byte, consumed bool) (string, error) {
	const uncovered = 16
	at := n.Luck.IntN(len(data))
	type span struct{ from, to int64 }
	var batches []span
	for rest := data; strings.HasSuffix(name, ".log"); {
		batch, after, err := protocol.NextBatch(rest)
		if err != nil {
			break
		}
		from := int64(len(data) - len(rest))
		batches, rest = append(batches, span{from, from + int64(len(batch))}), after
	}
	if len(batches) > 0 {
		batch := batches[n.Luck.IntN(len(batches))]
		if !consumed && n.Luck.IntN(2) == 0 {
			batch.to = batch.from + uncovered
		} else {
			batch.from += uncovered
		}
		at = int(batch.from + n.Luck.Int64N(batch.to-batch.from))
	}
	bit := n.Luck.IntN(8)
	_, err := file.WriteAt([]byte{data[at] ^ 1<<bit}, int64(at))
	return fmt.Sprintf("bit %d of byte %d", bit, at), err
}

func (n *Nemesis) cutFile(_ string, file File, data []byte, _ bool) (string, error) {
	size := n.Luck.IntN(len(data))
	if batch, _, err := protocol.NextBatch(data); err == nil && len(batch) < len(data) && n.Luck.IntN(3) == 0 {
		size = len(batch) // what is left looks whole
	}
	return fmt.Sprintf("from %d bytes to %d", len(data), size), file.Truncate(int64(size))
}

// awaitCheck returns once a broker has checked all its logs from start to end.
func (n *Nemesis) awaitCheck(broker Broker) error {
	before := -1
	return n.plan.Patiently(func(ctx context.Context) error {
		return n.Load.Retry(ctx, func() error {
			log, err := os.ReadFile(broker.LogFile())
			checks := strings.Count(string(log), "checked the logs for damage")
			if before < 0 {
				before = checks
			}
			if err == nil && checks < before+2 {
				err = fmt.Errorf("broker %v does not check its logs", broker)
			}
			return err
		})
	})
}

// glob returns, in order, the paths of a directory's entries that match a pattern.
func glob(fs vfs.FS, dir, pattern string) (paths []string) {
	entries, _ := fs.List(dir) // a running broker may have removed it
	for _, entry := range entries {
		if matches, _ := filepath.Match(pattern, entry.Name); matches { // the patterns are sound
			paths = append(paths, filepath.Join(dir, entry.Name))
		}
	}
	return paths
}
