package epochs

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Entry says at which offset a leader epoch begins.
type Entry struct {
	Epoch  int32
	Offset int64
}

// History is a log's history of leaders. Both fields rise strictly.
type History []Entry

// Latest returns the last epoch, or -1.
func (e History) Latest() int32 {
	if len(e) == 0 {
		return -1
	}
	return e[len(e)-1].Epoch
}

// Begin notes that offset belongs to epoch. A new epoch displaces those that it
// contradicts, such as one whose leader never wrote.
func (e *History) Begin(epoch int32, offset int64) {
	if epoch < 0 || epoch == e.Latest() && (*e)[len(*e)-1].Offset <= offset {
		return
	}
	kept := slices.DeleteFunc(*e, func(old Entry) bool { return old.Epoch >= epoch || old.Offset >= offset })
	*e = append(kept, Entry{epoch, offset})
}

// StartedBy counts the epochs that begin at or before offset.
func (e History) StartedBy(offset int64) int {
	return sort.Search(len(e), func(i int) bool { return e[i].Offset > offset })
}

// At returns the epoch that covers an offset, or -1.
func (e History) At(offset int64) int32 { return e[:e.StartedBy(offset)].Latest() }

// End answers OffsetForLeaderEpoch for a log that ends at logEndOffset.
func (e History) End(leaderEpoch int32, logEndOffset int64) (epoch int32, endOffset int64) {
	later := sort.Search(len(e), func(i int) bool { return e[i].Epoch > leaderEpoch })
	switch {
	case leaderEpoch < 0 || leaderEpoch > e.Latest():
		return -1, -1
	case later == len(e):
		return leaderEpoch, logEndOffset
	case later == 0:
		return leaderEpoch, e[0].Offset
	}
	return e[later-1].Epoch, e[later].Offset
}

// DropFrom forgets the epochs that begin at or after offset.
func (e *History) DropFrom(offset int64) { *e = (*e)[:e.StartedBy(offset-1)] }

// DropBefore forgets the history below offset.
func (e *History) DropBefore(offset int64) {
	if n := e.StartedBy(offset); n > 0 {
		*e = (*e)[n-1:]
		(*e)[0].Offset = offset
	}
}

// Encode writes leader-epoch-checkpoint: a version, a count, and a line for each epoch.
func (e History) Encode() []byte {
	data := fmt.Appendf(nil, "0\n%d\n", len(e))
	for _, start := range e {
		data = fmt.Appendf(data, "%d %d\n", start.Epoch, start.Offset)
	}
	return data
}

// Decode undoes [History.Encode].
func Decode(data []byte) (History, error) {
	fields := strings.Fields(string(data))
	if len(fields) < 2 || len(fields)%2 != 0 || fields[0] != "0" || fields[1] != strconv.Itoa(len(fields)/2-1) || data[len(data)-1] != '\n' {
		return nil, errors.New("expected version 0, a count, and that many epochs")
	}
	var history History
	for pair := range slices.Chunk(fields[2:], 2) {
		epoch, badEpoch := strconv.ParseUint(pair[0], 10, 31)
		offset, badOffset := strconv.ParseUint(pair[1], 10, 63)
		if err := errors.Join(badEpoch, badOffset); err != nil {
			return nil, err
		}
		if int32(epoch) <= history.Latest() || len(history) > 0 && int64(offset) < history[len(history)-1].Offset {
			return nil, fmt.Errorf("epoch %d at offset %d is out of order", epoch, offset)
		}
		history.DropFrom(int64(offset))
		history = append(history, Entry{int32(epoch), int64(offset)})
	}
	return history, nil
}
