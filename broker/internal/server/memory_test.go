package server

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// smallBudget gives 1 MiB to small shares, 2 to medium and 3 to large ones, and 1 to parked ones.
var smallBudget = []string{"queued.max.request.bytes=8388608", "socket.request.max.bytes=8388608"}

// requireServed requires a Produce to be answered within a time on synctest's clock.
func requireServed(t *testing.T, conn *wiretest.Conn, size int, within time.Duration) {
	t.Helper()
	start := time.Now()
	_, err := conn.Request(produceOf(size))
	require.NoError(t, err)
	require.LessOrEqual(t, time.Since(start), within)
}

func TestRequestsThatWaitForEachOtherGiveTheirFramesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := make(chan struct{})
		f := servePipes(t, func(call *Call) kmsg.Response {
			if call.Header.Key == kmsg.JoinGroup.Int16() {
				call.ReleaseBody()
				select {
				case <-all:
				case <-call.Done():
				}
			}
			return emptyReply(call)
		}, smallBudget...)
		join := &kmsg.JoinGroupRequest{Protocols: []kmsg.JoinGroupRequestProtocol{{Metadata: make([]byte, 527_000)}}}
		var members []*wiretest.Conn
		for i := range 30 {
			members = append(members, f.dial())
			require.NoError(t, members[i].Send(join))
		}
		time.Sleep(10 * time.Second)
		require.Zero(t, f.options.Budget.Used())
		requireServed(t, f.dial(), 100_000, 0)
		close(all)
		for _, member := range members {
			readReplyID(t, member)
		}
	})
}

func TestLongPollKeepsItsConnectionAndIsInNobodysWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, func(call *Call) kmsg.Response {
			if call.Header.Key == kmsg.Fetch.Int16() {
				require.NoError(t, call.Reserve(900_000))
				pause(call, 20*time.Second)
			} else {
				require.NoError(t, call.Reserve(2<<20))
				require.EqualValues(t, 900_000+2<<20, call.connection.server.options.Budget.Used())
			}
			return emptyReply(call)
		}, smallBudget...)
		poller := f.dial()
		require.NoError(t, poller.Send(new(kmsg.FetchRequest)))
		time.Sleep(5 * time.Second)
		requireServed(t, f.dial(), 10, 0)
		readReplyID(t, poller)
	})
}

func TestUnreadRepliesAreBoundedAndTheirReadersClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply := strings.Repeat("x", 30_000)
		f := servePipes(t, func(call *Call) kmsg.Response {
			if call.Header.Key != kmsg.Metadata.Int16() {
				return emptyReply(call)
			}
			if call.Reserve(3<<20) != nil {
				return nil
			}
			response := new(kmsg.MetadataResponse)
			for range 80 {
				response.Topics = append(response.Topics, kmsg.MetadataResponseTopic{Topic: &reply})
			}
			return response
		}, smallBudget...)
		bystander := f.dial()
		for range 8 {
			require.NoError(t, f.dial().Send(new(kmsg.MetadataRequest)))
		}
		synctest.Wait()
		require.Greater(t, f.options.Budget.Used(), int64(2_400_000), "a reply counts")
		require.Less(t, f.options.Budget.Used(), int64(7<<20))
		requireServed(t, bystander, 1_000_000, 0)
		requireServed(t, bystander, 3_000_000, 5*time.Second)
		require.Contains(t, f.log.all()[0], "without progress")
	})
}

func TestSlowSendersAreClosedOnlyWhenOthersNeedTheirMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, emptyReply, smallBudget...)
		frame := frameOf(produceOf(1_000_000), 1)
		trickle := func() {
			conn := f.dial()
			go func() {
				_, err := conn.Write(frame[:600_000])
				for ; err == nil; time.Sleep(100 * time.Millisecond) {
					_, err = conn.Write([]byte{0})
				}
			}()
			synctest.Wait()
		}
		trickle()
		time.Sleep(10 * time.Second)
		require.Empty(t, f.log.all())

		for range 20 {
			trickle()
		}
		requireServed(t, f.dial(), 100_000, 0)
		requireServed(t, f.dial(), 1_000_000, 3*time.Second)
		f.Close()
		time.Sleep(time.Second)
		require.Zero(t, f.options.Budget.Used())
	})
}

func TestRecordsThatCannotUseSendfileAreStreamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		payload := &filePayload{data: bytes.Repeat([]byte("records"), 1<<20)}
		f := servePipes(t, func(call *Call) kmsg.Response { return fetchOf(call, payload) })
		conn := f.dial()
		require.NoError(t, conn.Send(&kmsg.FetchRequest{Version: 12}))
		var size uint32
		require.NoError(t, binary.Read(conn, binary.BigEndian, &size))
		_, err := io.CopyN(io.Discard, conn, 1<<20)
		require.NoError(t, err)
		synctest.Wait()
		require.EqualValues(t, streamBytes, f.options.Budget.Used())

		payload.truncated.Store(true)
		rest, err := io.Copy(io.Discard, conn)
		require.NoError(t, err)
		require.LessOrEqual(t, rest, int64(2*flushBytes), "nothing is read after a truncation, and the frame is never completed")
	})
}

func TestReaderOnASlowLinkIsNotTakenForStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, func(call *Call) kmsg.Response {
			if call.Header.Key != kmsg.SyncGroup.Int16() {
				return emptyReply(call)
			}
			return &kmsg.SyncGroupResponse{MemberAssignment: make([]byte, 1_500_000)}
		}, smallBudget...)
		readers := []*wiretest.Conn{f.dial(), f.dial(), f.dial()}
		for _, reader := range readers {
			require.NoError(t, reader.Send(new(kmsg.SyncGroupRequest)))
		}
		// Their replies overfill the room, and each takes 100 KB a second.
		for range 150 {
			time.Sleep(100 * time.Millisecond)
			for _, reader := range readers {
				_, err := io.CopyN(io.Discard, reader, 10_000)
				require.NoError(t, err)
			}
		}
	})
}

func TestSlowConsumersLeaveProducersTheirRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := make([]byte, 1<<20)
		f := servePipes(t, func(call *Call) kmsg.Response {
			if call.Header.Key != kmsg.Fetch.Int16() {
				return emptyReply(call)
			}
			return fetchOf(call, &filePayload{data: records})
		}, smallBudget...)
		for range 40 {
			require.NoError(t, f.dial().Send(&kmsg.FetchRequest{Version: 12}))
		}
		synctest.Wait()
		requireServed(t, f.dial(), 100_000, 0)
		requireServed(t, f.dial(), 1_000_000, 0)
	})
}
