package shard

import "time"

// Timer runs a function under its shard's lock. Since arming and stopping take
// that lock too, a timer never fires after it was stopped or put off.
type Timer struct {
	shard *Shard
	fire  func()
	timer *time.Timer
	// deadline is zero while the timer is stopped.
	deadline time.Time
	// reset is when it was last set, and longestRun the longest that it has run before being put off.
	reset      time.Time
	longestRun time.Duration
}

// NewTimer returns a stopped timer. Dropping the shard stops it for good.
func (s *Shard) NewTimer(fire func()) *Timer { return &Timer{shard: s, fire: fire} }

// Armed reports whether the timer is yet to fire.
func (t *Timer) Armed() bool { return !t.deadline.IsZero() }

// Reset has the timer fire once, after d.
func (t *Timer) Reset(d time.Duration) {
	now := time.Now()
	if t.Armed() {
		t.longestRun = max(t.longestRun, now.Sub(t.reset))
	}
	t.reset = now
	deadline := now.Add(d)
	// Every heartbeat and commit puts a session off. That only moves the
	// deadline; the timer finds out when it wakes.
	putOff := t.Armed() && !deadline.Before(t.deadline)
	t.deadline = deadline
	if putOff {
		return
	}
	if t.shard.timers == nil {
		t.shard.timers = map[*Timer]struct{}{}
	}
	t.shard.timers[t] = struct{}{}
	if t.timer == nil {
		t.timer = time.AfterFunc(d, func() { t.shard.run(t.wake) })
	} else {
		t.timer.Reset(d)
	}
}

// Runs returns how long the timer has been running, and the longest that it has run before.
func (t *Timer) Runs() (present, longest time.Duration) {
	if t.Armed() {
		present = time.Since(t.reset)
	}
	return present, t.longestRun
}

// Stop disarms the timer.
func (t *Timer) Stop() {
	if t.Armed() {
		t.deadline = time.Time{}
		t.timer.Stop()
		delete(t.shard.timers, t)
	}
}

func (t *Timer) wake() {
	if !t.Armed() {
		return
	}
	if left := time.Until(t.deadline); left > 0 {
		t.timer.Reset(left)
		return
	}
	t.Stop()
	t.fire()
}
