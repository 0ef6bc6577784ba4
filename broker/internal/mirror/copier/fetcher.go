package copier

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/budget"
)

const (
	// A fetch waits up to longWait for records, or shortWait while a cursor waits for a commit here.
	longWait, shortWait = 250 * time.Millisecond, 10 * time.Millisecond

	// A fetch asks for twice what the last one brought, within these bounds. So an idle
	// fetcher holds little of the budget, and a slow network gets no more than it carries in transferTime.
	minFetchBytes, maxFetchBytes = 256 << 10, 8 << 20
	transferTime                 = 5 * time.Second

	// patience is how many responses may pass over a partition that is behind before it is fetched alone.
	patience = 8
)

var errLeftOut = errors.New("the source's answer leaves the partition out")

// destination is a broker of the source, and whether it is asked by topic id.
type destination struct {
	broker int32
	byID   bool
}

// fetcher copies from one broker of the source. It holds at most two responses: one
// that it writes, and the next on its way.
type fetcher struct {
	destination
	link   *link
	broker *kgo.Broker

	mu    sync.Mutex
	added []*cursor
	wake  signal

	// The rest belongs to the fetcher's goroutine.
	cursors  []*cursor
	session  session
	maxBytes int
	account  *budget.Account
	// pieces are yet to be written, and held counts the response that they lie in.
	pieces []piece
	held   budget.Share
}

func startFetcher(l *link, to destination) *fetcher {
	f := &fetcher{destination: to, link: l, broker: l.client.Broker(int(to.broker)), wake: make(signal, 1), maxBytes: minFetchBytes}
	l.tasks.Go(f.run)
	return f
}

func (f *fetcher) add(c *cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.added = append(f.added, c)
	f.wake.send()
}

func (f *fetcher) run() {
	for f.link.ctx.Err() == nil {
		if err := f.round(); err != nil {
			for _, c := range f.cursors {
				c.fail(err)
			}
			f.session.restart()
			f.maxBytes = minFetchBytes
		}
	}
	f.held.Release()
	if f.account != nil {
		f.account.Close()
	}
}

// round sends one fetch, writes what the one before it brought, and takes in the answer.
func (f *fetcher) round() error {
	f.admit()
	if err := f.openAccount(); err != nil {
		return err
	}
	f.locate()
	wanted, wait := f.choose()
	if len(wanted) == 0 {
		f.write()
		f.idle(wait)
		return nil
	}

	var response *fetched
	var err error
	var share budget.Share
	var fetching sync.WaitGroup
	if f.account != nil {
		share = f.account.Share()
	}
	request, askedAt := f.session.request(wanted, int32(f.maxBytes), wait), time.Now()
	fetching.Go(func() {
		if err = share.Take(f.link.ctx, f.maxBytes); err == nil {
			response, err = sendFetch(f.link.ctx, f.broker, request, f.byID)
		}
	})
	f.write()
	fetching.Wait()
	share.MoveTo(&f.held)
	if err != nil {
		f.held.Release()
		return err
	}
	f.held.Set(response.bytes)
	growth := min(2, transferTime.Seconds()/max(time.Since(askedAt), time.Millisecond).Seconds())
	f.maxBytes = min(max(int(growth*float64(response.bytes)), minFetchBytes), maxFetchBytes)

	f.session.answered(response.FetchResponse)
	if !response.withheld() {
		f.read(wanted, response, askedAt)
	}
	if early := shortWait - time.Since(askedAt); early > 0 && len(f.pieces) == 0 {
		sleep(f.link.ctx, early) // or a source that does not wait would have this spin
	}
	return nil
}

// admit takes in the new cursors, and drops those that have ended.
func (f *fetcher) admit() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.added) > 0 {
		// The source would say nothing of an idle partition that an earlier cursor had in the session.
		f.session.restart()
	}
	f.cursors = slices.DeleteFunc(append(f.cursors, f.added...), func(c *cursor) bool { return c.ctx.Err() != nil })
	f.added = nil
}

// openAccount has the fetcher count as a client's connection. It never stalls, so the budget has no cause to close it.
func (f *fetcher) openAccount() (err error) {
	if room := f.link.options.Budget; room != nil && f.account == nil && len(f.cursors) > 0 {
		f.account, err = room.Open(budget.Client, budget.TLSBytes, func(error) {})
	}
	return err
}

// choose returns the cursors to fetch for, and how long that may wait.
func (f *fetcher) choose() (wanted []*cursor, wait time.Duration) {
	wait = longWait
	for _, c := range f.cursors {
		ready, awaitsCommit := c.prepare()
		if ready {
			wanted = append(wanted, c)
		}
		if awaitsCommit {
			wait = shortWait
		}
	}
	return wanted, wait
}

func (f *fetcher) idle(wait time.Duration) {
	var due <-chan time.Time
	if len(f.cursors) > 0 {
		due = time.After(wait)
	}
	select {
	case <-due:
	case <-f.wake:
	case <-f.link.ctx.Done():
	}
}

func (f *fetcher) read(asked []*cursor, response *fetched, askedAt time.Time) {
	for _, c := range asked {
		f.take(c, response.of(c), askedAt, false)
	}
	// A full fetch serves partitions in order, so those that got nothing go first in the next.
	if f.session.id == 0 {
		slices.SortStableFunc(f.cursors, func(a, b *cursor) int { return b.passedOver - a.passedOver })
	}
	// If nothing came at all, a partition that is behind may have only a gap left to copy.
	bytes := response.bytes
	for _, c := range asked {
		if c.ctx.Err() == nil && (c.passedOver > 0 && bytes == 0 || c.passedOver >= patience && bytes < minFetchBytes/2) {
			bytes += f.fetchAlone(c)
			f.held.Set(bytes)
		}
	}
}

func (f *fetcher) fetchAlone(c *cursor) (bytes int) {
	askedAt := time.Now()
	part, err := fetchAlone(c.ctx, f.broker, c, c.position())
	if err != nil {
		c.fail(err)
		return 0
	}
	f.take(c, part, askedAt, true)
	c.passedOver = 0
	return len(part.RecordBatches)
}

func (f *fetcher) take(c *cursor, part *kmsg.FetchResponseTopicPartition, askedAt time.Time, alone bool) {
	if c.ctx.Err() != nil {
		return
	}
	next, err := c.take(part, askedAt, alone)
	if err != nil {
		c.fail(err)
	} else if len(next.batches) > 0 {
		f.pieces = append(f.pieces, next)
	}
}

func (f *fetcher) write() {
	for _, next := range f.pieces {
		if next.cursor.ctx.Err() == nil {
			if err := next.write(&f.held); err != nil {
				next.cursor.fail(err)
			}
		}
	}
	clear(f.pieces)
	f.pieces = f.pieces[:0]
	f.held.Release()
}
