package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/workload"
	"github.com/klamm/klamm/protocol"
)

// harmedFiles is how many files one fault damages, each in a partition of its own.
const harmedFiles = 6

// harm damages an open file that has some bytes, and says how. consumed says that
// clients would get a wrong offset or epoch in it before the broker has read it.
type harm func(file *os.File, data []byte, consumed bool) (string, error)

func (n *nemesis) flipBits() (string, func()) { return n.damage(n.flipBit) }
func (n *nemesis) cutFiles() (string, func()) { return n.damage(n.cutFile) }

// damage harms the logs of one broker, which is running, stopped or killed. Like a lost
// disk, it comes only once until the cluster is whole again.
func (n *nemesis) damage(do harm) (string, func()) {
	victim := n.victim()
	if victim == nil || n.wiped || !victim.serving() || !n.take(victim) {
		return "", nil
	}
	n.wiped = true
	state := []string{"running", "stopped", "killed"}[n.luck.IntN(3)]
	switch state {
	case "stopped":
		victim.terminate()()
	case "killed":
		n.crash(victim)
	}
	var harms []string
	for _, path := range n.pickFiles(victim) {
		name, _ := filepath.Rel(victim.disk.dir, path) // it lies there
		consumed := slices.ContainsFunc(workload.Partitions(), func(p protocol.TopicPartition) bool { return p.String() == filepath.Dir(name) })
		// As in Kafka, a consumer's fetch trusts the indexes once the broker has loaded them.
		if consumed && state == "running" && strings.HasSuffix(name, "index") {
			continue
		}
		// A disk's own decay leaves the time on a file alone, and so gives a start no hint.
		silently := state != "running" && n.luck.IntN(2) == 0
		how, err := victim.disk.change(path, silently, func(file *os.File, data []byte) (string, error) {
			return do(file, data, consumed && (silently || state != "stopped"))
		})
		if !errors.Is(err, fs.ErrNotExist) { // a running broker may have removed it
			require.NoError(n.t, err)
			harms = append(harms, fmt.Sprintf("%s %s (silently: %t)", name, how, silently))
		}
	}
	what, heal := fmt.Sprintf("%v, %s: %s", victim, state, strings.Join(harms, ", ")), func() {}
	if state != "running" {
		what, heal = n.restartSoon(victim, what)
	}
	n.beforeSettling = append(n.beforeSettling, victim.awaitCheck)
	return what, heal
}

// pickFiles chooses among the journal's and the partitions' files. Half are segments.
func (n *nemesis) pickFiles(victim *node) (paths []string) {
	glob := func(parts ...string) []string {
		found, _ := filepath.Glob(filepath.Join(parts...)) // the patterns are sound
		return shuffled(n.luck, found)
	}
	if journals := glob(victim.disk.dir, "klamm-journal.*"); len(journals) > 0 && n.luck.IntN(3) == 0 {
		return journals[:1] // it holds a part of every partition
	}
	for _, marks := range glob(victim.disk.dir, "*-[0-9]", "klamm-watermarks") {
		pattern := "*.log"
		if n.luck.IntN(2) == 0 {
			pattern = shuffled(n.luck, []string{"*index", "*.snapshot", "klamm-checkpoint", "klamm-watermarks", "leader-epoch-checkpoint", "partition.metadata"})[0]
		}
		files := glob(filepath.Dir(marks), pattern)
		if n.luck.IntN(3) == 0 {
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
func (n *nemesis) flipBit(file *os.File, data []byte, consumed bool) (string, error) {
	const uncovered = 16
	at := n.luck.IntN(len(data))
	var batches []span
	for rest := data; strings.HasSuffix(file.Name(), ".log"); {
		batch, after, err := protocol.NextBatch(rest)
		if err != nil {
			break
		}
		from := int64(len(data) - len(rest))
		batches, rest = append(batches, span{from, from + int64(len(batch))}), after
	}
	if len(batches) > 0 {
		batch := batches[n.luck.IntN(len(batches))]
		if !consumed && n.luck.IntN(2) == 0 {
			batch.to = batch.from + uncovered
		} else {
			batch.from += uncovered
		}
		at = int(batch.from + n.luck.Int64N(batch.to-batch.from))
	}
	bit := n.luck.IntN(8)
	_, err := file.WriteAt([]byte{data[at] ^ 1<<bit}, int64(at))
	return fmt.Sprintf("bit %d of byte %d", bit, at), err
}

func (n *nemesis) cutFile(file *os.File, data []byte, _ bool) (string, error) {
	size := n.luck.IntN(len(data))
	if batch, _, err := protocol.NextBatch(data); err == nil && len(batch) < len(data) && n.luck.IntN(3) == 0 {
		size = len(batch) // what is left looks whole
	}
	return fmt.Sprintf("from %d bytes to %d", len(data), size), file.Truncate(int64(size))
}

// change edits a file behind the broker's back, on the disk as well as in its cache.
func (d *disk) change(path string, keepTime bool, edit func(*os.File, []byte) (string, error)) (how string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// The broker may rename the file meanwhile.
	path = fmt.Sprint("/proc/self/fd/", file.Fd())
	info, statErr := file.Stat()
	data, err := os.ReadFile(path)
	if err = errors.Join(statErr, err); err != nil || len(data) == 0 {
		return "is empty", err
	}
	if how, err = edit(file, data); err == nil && keepTime {
		err = os.Chtimes(path, time.Time{}, info.ModTime())
	}
	durable := d.file(inodeOf(info))
	durable.written = append(durable.written, span{0, math.MaxInt64})
	return how, errors.Join(err, d.persist(path))
}

// awaitCheck returns once the broker has checked all its logs from start to end.
func (n *node) awaitCheck() error {
	checks := func() int {
		log, err := os.ReadFile(n.files + ".log")
		require.NoError(n.t, err)
		return strings.Count(string(log), "checked the logs for damage")
	}
	for before, end := checks(), time.Now().Add(patience); checks() < before+2; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(end) {
			return fmt.Errorf("broker %v has not checked its logs in %v", n, patience)
		}
	}
	return nil
}
