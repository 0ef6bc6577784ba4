package sharestate

import (
	"cmp"
	"slices"
)

// merge lays two ordered lists of batches over each other, from startOffset on.
// Where they overlap, the batch that has come further wins, so that the outcome
// is the same in whichever order writes arrive.
func merge(a, b []Batch, startOffset int64) (merged []Batch) {
	next := max(startOffset, 0)
	for {
		for len(a) > 0 && a[0].LastOffset < next {
			a = a[1:]
		}
		for len(b) > 0 && b[0].LastOffset < next {
			b = b[1:]
		}
		if len(a) == 0 || len(b) > 0 && b[0].FirstOffset < a[0].FirstOffset {
			a, b = b, a
		}
		if len(a) == 0 {
			return merged
		}

		piece := a[0]
		piece.FirstOffset = max(piece.FirstOffset, next)
		if len(b) > 0 && b[0].FirstOffset > piece.FirstOffset {
			piece.LastOffset = min(piece.LastOffset, b[0].FirstOffset-1)
		} else if len(b) > 0 {
			piece.LastOffset = min(piece.LastOffset, b[0].LastOffset)
			if compareProgress(b[0], piece) > 0 {
				piece.DeliveryState, piece.DeliveryCount = b[0].DeliveryState, b[0].DeliveryCount
			}
		}
		if last := len(merged) - 1; last >= 0 && merged[last].LastOffset+1 == piece.FirstOffset && compareProgress(merged[last], piece) == 0 {
			merged[last].LastOffset = piece.LastOffset
		} else {
			merged = append(merged, piece)
		}
		next = piece.LastOffset + 1
	}
}

func compareProgress(a, b Batch) int {
	return cmp.Or(cmp.Compare(a.DeliveryCount, b.DeliveryCount), cmp.Compare(a.DeliveryState, b.DeliveryState))
}

// maxOffset is beyond any log, and leaves room to add to.
const maxOffset = 1 << 62

// inOrder reports whether batches are fit for [merge].
func inOrder(batches []Batch) bool {
	last := int64(-1)
	return !slices.ContainsFunc(batches, func(b Batch) bool {
		disordered := b.FirstOffset <= last || b.LastOffset < b.FirstOffset || b.LastOffset > maxOffset
		last = b.LastOffset
		return disordered
	})
}
