package storage

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// epochStart says at which offset a leader epoch begins.
type epochStart struct {
	epoch  int32
	offset int64
}

// epochs is a log's history of leaders. Both fields rise strictly.
type epochs []epochStart

func (e epochs) latest() int32 {
	if len(e) == 0 {
		return -1
	}
	return e[len(e)-1].epoch
}

// begin notes that offset belongs to epoch. A new epoch displaces those that it
// contradicts, such as one whose leader never wrote.
func (e *epochs) begin(epoch int32, offset int64) {
	if epoch < 0 || epoch == e.latest() && (*e)[len(*e)-1].offset <= offset {
		return
	}
	kept := slices.DeleteFunc(*e, func(old epochStart) bool { return old.epoch >= epoch || old.offset >= offset })
	*e = append(kept, epochStart{epoch, offset})
}

// startedBy counts the epochs that begin at or before offset.
func (e epochs) startedBy(offset int64) int {
	return sort.Search(len(e), func(i int) bool { return e[i].offset > offset })
}

// dropFrom forgets the epochs that begin at or after offset.
func (e *epochs) dropFrom(offset int64) { *e = (*e)[:e.startedBy(offset-1)] }

// dropBefore forgets the history below offset.
func (e *epochs) dropBefore(offset int64) {
	if n := e.startedBy(offset); n > 0 {
		*e = (*e)[n-1:]
		(*e)[0].offset = offset
	}
}

// encode writes leader-epoch-checkpoint: a version, a count, and a line for each epoch.
func (e epochs) encode() []byte {
	data := fmt.Appendf(nil, "0\n%d\n", len(e))
	for _, start := range e {
		data = fmt.Appendf(data, "%d %d\n", start.epoch, start.offset)
	}
	return data
}

func decodeEpochs(data []byte) (epochs, error) {
	fields := strings.Fields(string(data))
	if len(fields) < 2 || len(fields)%2 != 0 || fields[0] != "0" || fields[1] != strconv.Itoa(len(fields)/2-1) || data[len(data)-1] != '\n' {
		return nil, errors.New("expected version 0, a count, and that many epochs")
	}
	var history epochs
	for pair := range slices.Chunk(fields[2:], 2) {
		epoch, badEpoch := strconv.ParseUint(pair[0], 10, 31)
		offset, badOffset := strconv.ParseUint(pair[1], 10, 63)
		if err := errors.Join(badEpoch, badOffset); err != nil {
			return nil, err
		}
		if int32(epoch) <= history.latest() || len(history) > 0 && int64(offset) < history[len(history)-1].offset {
			return nil, fmt.Errorf("epoch %d at offset %d is out of order", epoch, offset)
		}
		history.dropFrom(int64(offset))
		history = append(history, epochStart{int32(epoch), int64(offset)})
	}
	return history, nil
}

// BeginEpoch records that a leader epoch starts at the log's end.
//
// It waits for no disk. An epoch that has batches is found again by recovery, and
// one that has none matters only for as long as this process leads in it.
func (l *Log) BeginEpoch(leaderEpoch int32) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.usable(); err != nil {
		return err
	}
	l.epochs.begin(leaderEpoch, l.end())
	l.tidySoon()
	return nil
}

// LatestEpoch returns the last leader epoch that the log knows, or -1.
func (l *Log) LatestEpoch() int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs.latest()
}

// EpochAt returns the leader epoch that covers an offset, or -1.
func (l *Log) EpochAt(offset int64) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs[:l.epochs.startedBy(offset)].latest()
}

// EpochEnd returns the latest known epoch at or below leaderEpoch and the offset
// at which it ends. An epoch older than any that is known ends where the known
// ones begin; for one that is newer, the answer is -1 and -1.
func (l *Log) EpochEnd(leaderEpoch int32) (epoch int32, endOffset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	later := sort.Search(len(l.epochs), func(i int) bool { return l.epochs[i].epoch > leaderEpoch })
	switch {
	case leaderEpoch < 0 || leaderEpoch > l.epochs.latest():
		return -1, -1
	case later == len(l.epochs):
		return leaderEpoch, l.end()
	case later == 0:
		return leaderEpoch, l.epochs[0].offset
	}
	return l.epochs[later-1].epoch, l.epochs[later].offset
}
