// Package stripe spreads a value that every request writes over many cache lines.
//
// A connection, a partition or a file keeps to one stripe, so two of them write to the
// same line only if they have drawn the same. Reading the whole value visits every stripe.
package stripe

import "sync/atomic"

const (
	// Count is the number of stripes.
	Count = 64
	// LineBytes is the size of a cache line on amd64 and on most arm64 servers.
	LineBytes = 64
)

// Index names a stripe. It is below Count.
type Index uint8

// Of returns the stripe of something that has a serial number or a hash.
func Of(number uint64) Index { return Index(number % Count) }

// Dealer hands out the stripes in turn. The zero value is ready for use.
type Dealer struct{ dealt atomic.Uint64 }

// Next returns the stripe that was handed out longest ago.
func (d *Dealer) Next() Index { return Of(d.dealt.Add(1)) }

// Counter is a sum with a part in each stripe. The zero value is 0.
type Counter [Count]struct {
	// The padding also keeps the first part clear of what lies before the counter.
	_ [LineBytes - 8]byte
	atomic.Int64
}

// Sum adds the parts up, each as of a slightly different moment.
func (c *Counter) Sum() (sum int64) {
	for i := range c {
		sum += c[i].Load()
	}
	return sum
}
