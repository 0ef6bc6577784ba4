package network

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"time"
)

// stream is one direction of a connection. Nothing runs for it but its reader,
// which sleeps until the next segment is due.
type stream struct {
	network  *Network
	from, to netip.AddrPort
	luck     *rand.Rand

	inFlight []segment
	// droppedSince is zero while its packets get through.
	droppedSince time.Time
	arrived      bytes.Buffer
	// end is what the reader gets after the last byte, once the sender's close has arrived.
	end error

	// closed says that the reader has closed its socket, and waiting that it waits for alarm.
	closed, waiting bool
	deadline        time.Time
	alarm           *time.Timer
}

// segment has some bytes, or the end of the stream.
type segment struct {
	due  time.Time
	data []byte
	end  error
}

func (n *Network) newStream(from, to netip.AddrPort, seed uint64) *stream {
	s := &stream{network: n, from: from, to: to, luck: rand.New(rand.NewPCG(seed, 0)), alarm: time.NewTimer(time.Hour)}
	n.streams[s] = true
	return s
}

func (s *stream) send(data []byte, end error) {
	if !s.closed {
		s.inFlight = append(s.inFlight, segment{time.Now().Add(s.network.delay(s.luck)), data, end})
		s.setAlarm()
	}
}

// receive takes in the segments that are due. One that is late holds up those behind it.
func (s *stream) receive(now time.Time) {
	for s.droppedSince.IsZero() && len(s.inFlight) > 0 && !s.inFlight[0].due.After(now) {
		s.arrived.Write(s.inFlight[0].data)
		s.end, s.inFlight = s.inFlight[0].end, s.inFlight[1:]
	}
}

func (s *stream) setDropped(dropped bool) {
	now := time.Now()
	s.receive(now)
	switch was := !s.droppedSince.IsZero(); {
	case dropped && !was:
		s.droppedSince = now
	case was && !dropped:
		if len(s.inFlight) > 0 {
			// The sender has backed off for up to as long again.
			s.inFlight[0].due = now.Add(time.Duration(s.luck.Float64() * float64(min(now.Sub(s.droppedSince), maxBackoff))))
		}
		s.droppedSince = time.Time{}
	}
	s.setAlarm()
}

// setAlarm follows any change, and has a waiting reader woken when it next has something to return.
func (s *stream) setAlarm() {
	if !s.waiting {
		return
	}
	at := s.deadline
	if s.closed || s.arrived.Len() > 0 || s.end != nil {
		at = time.Now()
	} else if s.droppedSince.IsZero() && len(s.inFlight) > 0 && (at.IsZero() || s.inFlight[0].due.Before(at)) {
		at = s.inFlight[0].due
	}
	if at.IsZero() {
		s.alarm.Stop()
	} else {
		s.alarm.Reset(time.Until(at))
	}
}
