package quorum

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A connection carries messages one way, in frames: a 32-bit big-endian length
// and that many bytes. The first frame is the sending [Member] as JSON, and each
// later one a protobuf message. An empty frame asks for a receipt of one byte.
// Without receipts, a connection to a host that has gone would swallow messages
// for as long as TCP keeps trying.

const (
	// maxFrameBytes must admit a snapshot of the whole metadata.
	maxFrameBytes = 512 << 20
	// A batch of messages may take sendTimeout, and a second more for each slowestBytesPerSecond.
	sendTimeout           = 5 * time.Second
	slowestBytesPerSecond = 256 << 10
)

// sender keeps a connection to one member, until ctx ends.
type sender struct {
	ctx  context.Context
	dial func(context.Context, Member) (net.Conn, error)

	conn   net.Conn
	unbind func() bool
}

// send returns nil once the member has received the messages.
func (s *sender) send(from, to Member, messages [][]byte) error {
	// A connection whose login has expired, or whose member has restarted, is found
	// dead only by using it. That must not cost an election, and Raft bears duplicates.
	if s.conn != nil && s.exchange(messages) == nil {
		return nil
	}
	introduction, err := json.Marshal(from)
	if err != nil {
		return err
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.ctx, sendTimeout)
	defer cancel()
	conn, err := s.dial(ctx, to)
	if err != nil {
		return err
	}
	s.conn, s.unbind = conn, context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	return s.exchange(append([][]byte{introduction}, messages...))
}

// exchange hangs up if it fails.
func (s *sender) exchange(frames [][]byte) error {
	var data []byte
	for _, frame := range frames {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(frame))), frame...)
	}
	data = binary.BigEndian.AppendUint32(data, 0)
	// A deadline can fail only on a closed connection, which the write reports.
	_ = s.conn.SetDeadline(time.Now().Add(sendTimeout + time.Duration(len(data)/slowestBytesPerSecond)*time.Second))
	_, err := s.conn.Write(data)
	if err == nil {
		_, err = io.ReadFull(s.conn, make([]byte, 1))
	}
	if err != nil {
		s.hangUp()
	}
	return err
}

func (s *sender) hangUp() {
	if s.conn != nil {
		s.unbind()
		_ = s.conn.Close()
		s.conn = nil
	}
}

// receive passes on a connection's messages until it fails.
func receive(conn net.Conn, handle func(from Member, message *raftpb.Message)) error {
	reader := bufio.NewReader(conn)
	var from Member
	frame, err := readFrame(reader)
	if err == nil {
		err = json.Unmarshal(frame, &from)
	}
	for err == nil {
		if frame, err = readFrame(reader); err != nil {
			break
		}
		if message := new(raftpb.Message); len(frame) == 0 {
			_, err = conn.Write([]byte{0})
		} else if err = proto.Unmarshal(frame, message); err == nil {
			handle(from, message)
		}
	}
	return err
}

func readFrame(reader io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(reader, binary.BigEndian, &size); err != nil || size == 0 {
		return nil, err
	}
	if size > maxFrameBytes {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxFrameBytes)
	}
	// The buffer grows with what arrives, not with what the length promises.
	var frame bytes.Buffer
	_, err := io.CopyN(&frame, reader, int64(size))
	return frame.Bytes(), err
}
