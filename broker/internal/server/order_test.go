package server

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestPipelinedRepliesShareOneWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, emptyReply)
		conn := f.dial()
		var frames []byte
		for id := range int32(5) {
			frames = append(frames, frameOf(produceOf(0), id)...)
		}
		_, err := conn.Write(frames)
		require.NoError(t, err)
		for id := range int32(5) {
			require.Equal(t, id, readReplyID(t, conn))
		}
		require.EqualValues(t, 1, f.pipes.writes.Load())
	})
}

func TestRequestsOfAnySizeArriveWholeAndAreAnsweredInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var stream []byte
	var sums []uint32
	for id := range int32(300) {
		request := produceOf([]int{0, 10, 900, 1100, 5000, 66_000, 300_000}[random.IntN(7)])
		stream, sums = append(stream, frameOf(request, id)...), append(sums, crc32.ChecksumIEEE(request.AppendTo(nil)))
	}
	var damaged atomic.Int32
	f := serveTCP(t, func(call *Call) kmsg.Response {
		id := call.Header.CorrelationID
		if id%100 == 50 {
			pause(call, 3*watchDelay/2) // long enough for the watcher to read ahead
		}
		if crc32.ChecksumIEEE(call.Body) != sums[id] {
			damaged.Add(1)
		}
		if id%7 == 0 {
			call.Defer(func(ctx context.Context, _ func()) { pause(ctx, time.Millisecond) })
		}
		return emptyReply(call)
	})
	conn := f.dial()
	go func() {
		for len(stream) > 0 {
			n, err := conn.Write(stream[:min(len(stream), 1+random.IntN(1<<random.IntN(19)))])
			if stream = stream[n:]; err != nil {
				return
			}
		}
	}()
	for id := range int32(300) {
		require.Equal(t, id, readReplyID(t, conn))
	}
	require.Zero(t, damaged.Load())
	f.Close()
	require.Zero(t, f.options.Budget.Used())
}

func TestOnlyOverlappingRequestsPassADeferredOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var handled atomic.Int32
		conn := servePipes(t, func(call *Call) kmsg.Response {
			if handled.Add(1); call.Header.CorrelationID == 1 {
				call.Defer(func(context.Context, func()) { <-release })
			}
			return emptyReply(call)
		}).dial()
		go conn.Write(slices.Concat(frameOf(produceOf(0), 1), frameOf(produceOf(0), 2), frameOf(new(kmsg.MetadataRequest), 3))) //nolint:errcheck // the replies show it
		synctest.Wait()
		require.EqualValues(t, 2, handled.Load())

		close(release)
		for id := range int32(3) {
			require.Equal(t, id+1, readReplyID(t, conn))
		}
	})
}

func TestReplyQueueIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var handled, finished atomic.Int32
		f := servePipes(t, func(call *Call) kmsg.Response {
			handled.Add(1)
			call.Defer(func(ctx context.Context, _ func()) {
				<-ctx.Done()
				finished.Add(1)
			})
			return emptyReply(call)
		})
		conn := f.dial()
		for range 2 * maxQueuedReplies {
			require.NoError(t, conn.Send(produceOf(0)))
		}
		require.EqualValues(t, maxQueuedReplies, handled.Load())

		require.NoError(t, conn.Close())
		synctest.Wait()
		require.EqualValues(t, maxQueuedReplies, finished.Load(), "every finish runs though the client has gone")
		require.Zero(t, f.Connections())
	})
}

func TestWaitingFlushesEarlierRepliesAndNoticesADisconnect(t *testing.T) {
	ended := make(chan struct{})
	conn := serveTCP(t, func(call *Call) kmsg.Response {
		if call.Header.CorrelationID == 2 {
			call.Conn.OnClose(func() { close(ended) })
			ctx, cancel := context.WithCancel(call)
			defer cancel()
			<-ctx.Done()
		}
		return emptyReply(call)
	}).dial()
	request := new(kmsg.MetadataRequest)
	_, err := conn.Write(slices.Concat(frameOf(request, 1), frameOf(request, 2)))
	require.NoError(t, err)
	require.EqualValues(t, 1, readReplyID(t, conn))

	_, err = conn.Write(frameOf(request, 3))
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	<-ended
}

func TestEarlierRepliesLeaveWhileALaterRequestIsBlocked(t *testing.T) {
	for name, c := range map[string]struct {
		second kmsg.Request
		block  func(call *Call, release <-chan struct{})
	}{
		"a request that does not overlap": {new(kmsg.MetadataRequest), func(_ *Call, release <-chan struct{}) { <-release }},
		"a handler that flushes": {produceOf(0), func(call *Call, release <-chan struct{}) {
			call.Flush()
			<-release
		}},
		"a finish that flushes": {produceOf(0), func(call *Call, release <-chan struct{}) {
			call.Defer(func(_ context.Context, flush func()) {
				flush()
				<-release
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				release := make(chan struct{})
				conn := servePipes(t, func(call *Call) kmsg.Response {
					if call.Header.CorrelationID == 2 {
						c.block(call, release)
					}
					return emptyReply(call)
				}).dial()
				_, err := conn.Write(slices.Concat(frameOf(produceOf(0), 1), frameOf(c.second, 2)))
				require.NoError(t, err)
				require.EqualValues(t, 1, readReplyID(t, conn))
				close(release)
				require.EqualValues(t, 2, readReplyID(t, conn))
			})
		})
	}
}

func TestPanicClosesOnlyItsConnection(t *testing.T) {
	payload := new(filePayload)
	f := serveTCP(t, func(call *Call) kmsg.Response {
		switch kmsg.Key(call.Header.Key) {
		case kmsg.Fetch:
			call.Attach(payload)
			panic("in the handler")
		case kmsg.Produce:
			call.Defer(func(context.Context, func()) { panic("in the finish") })
		}
		return emptyReply(call)
	})
	bystander := f.dial()
	for _, request := range []kmsg.Request{new(kmsg.FetchRequest), produceOf(0)} {
		conn := f.dial()
		require.NoError(t, conn.Send(request))
		requireClosed(t, conn)
	}
	_, err := bystander.Request(new(kmsg.MetadataRequest))
	require.NoError(t, err)
	f.Close()
	require.Len(t, f.log.all(), 2)
	require.EqualValues(t, 1, payload.released.Load())
}

func TestHangupComesAfterTheReply(t *testing.T) {
	f := serveTCP(t, func(call *Call) kmsg.Response {
		call.Hangup(errors.New("for a reason"))
		return emptyReply(call)
	})
	conn := f.dial()
	_, err := conn.Request(new(kmsg.MetadataRequest))
	require.NoError(t, err)
	requireClosed(t, conn)
	require.Contains(t, f.log.all()[0], "for a reason")
}

func TestMuteDelaysTheNextRequestAndNotTheReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := servePipes(t, func(call *Call) kmsg.Response {
			call.Mute(5 * time.Second)
			return emptyReply(call)
		}).dial()
		start := time.Now()
		for _, elapsed := range []time.Duration{0, 5 * time.Second} {
			_, err := conn.Request(new(kmsg.MetadataRequest))
			require.NoError(t, err)
			require.Equal(t, elapsed, time.Since(start))
		}
	})
}

func TestTakeOverKeepsBytesThatCameEarly(t *testing.T) {
	conn := serveTCP(t, func(call *Call) kmsg.Response {
		call.TakeOver(func(stream net.Conn) { _, _ = io.CopyN(stream, stream, 5) })
		return emptyReply(call)
	}).dial()
	_, err := conn.Write(append(frameOf(new(kmsg.MetadataRequest), 1), "hello"...))
	require.NoError(t, err)
	readReplyID(t, conn)
	echo, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, "hello", string(echo))
}
