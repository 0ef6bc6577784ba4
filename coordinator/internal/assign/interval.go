package assign

import "time"

// RanWithin reports whether an assignor that last ran at lastMs must still rest,
// which lets a crowd of joiners share one run. A time in the future comes from
// another coordinator's clock, and holds nothing up.
func RanWithin(lastMs, nowMs int64, interval time.Duration) bool {
	elapsedMs := nowMs - lastMs
	return elapsedMs >= 0 && elapsedMs < interval.Milliseconds()
}
