// Command floor is the least that a server can do for the benchmark's requests:
// read a frame, check the CRC, append, answer, and serve reads with sendfile.
// It knows Produce v12 and Fetch v12 for one partition a request, and how to
// create and delete a topic. What it spends is the machine's price, not a broker's.
package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: floor HOST:PORT DIR")
	}
	listener, err := net.Listen("tcp", os.Args[1])
	for err == nil {
		var socket net.Conn
		if socket, err = listener.Accept(); err == nil {
			go (&conn{socket: socket.(*net.TCPConn), dir: os.Args[2]}).serve()
		}
	}
	log.Fatal(err)
}

type conn struct {
	socket *net.TCPConn
	dir    string
	// replies are held back while whole requests are already buffered.
	replies []byte
}

func (c *conn) serve() {
	defer c.socket.Close()
	reader := bufio.NewReaderSize(c.socket, 64<<10)
	var large []byte
	for {
		prefix, err := c.peek(reader, 4)
		if err != nil {
			return
		}
		size := 4 + int(binary.BigEndian.Uint32(prefix))
		var frame []byte
		if size <= reader.Size() {
			frame, err = c.peek(reader, size)
			_, _ = reader.Discard(len(frame))
		} else if err = c.flush(); err == nil {
			large = slices.Grow(large[:0], size)[:size]
			_, err = io.ReadFull(reader, large)
			frame = large
		}
		if err == nil {
			err = c.answer(kbin.Reader{Src: frame[4:]})
		}
		if err != nil {
			log.Print(err)
			return
		}
	}
}

func (c *conn) peek(reader *bufio.Reader, size int) ([]byte, error) {
	if reader.Buffered() < size {
		if err := c.flush(); err != nil {
			return nil, err
		}
	}
	return reader.Peek(size)
}

func (c *conn) flush() (err error) {
	if len(c.replies) > 0 {
		_, err = c.socket.Write(c.replies)
		c.replies = c.replies[:0]
	}
	return err
}

func (c *conn) answer(request kbin.Reader) error {
	key, version, correlationID := kmsg.Key(request.Int16()), request.Int16(), request.Int32()
	request.UnsafeNullableString() // client id
	request.Uvarint()              // tags
	switch key {
	case kmsg.Produce:
		return c.produce(correlationID, request)
	case kmsg.Fetch:
		return c.fetch(correlationID, request)
	}

	decoded := key.Request()
	decoded.SetVersion(version)
	if err := decoded.ReadFrom(request.Src); err != nil {
		return err
	}
	switch r := decoded.(type) {
	case *kmsg.CreateTopicsRequest:
		if err := createLog(c.dir, r.Topics[0].Topic, len(r.Topics[0].Configs) > 0); err != nil {
			return err
		}
	case *kmsg.DeleteTopicsRequest:
		if err := deleteLog(r.TopicNames[0]); err != nil {
			return err
		}
	default:
		return fmt.Errorf("%s is not served", key.Name())
	}
	start := c.begin(correlationID)
	c.replies = decoded.ResponseKind().AppendTo(c.replies)
	c.end(start, 0)
	return nil
}

func (c *conn) begin(correlationID int32) (start int) {
	start = len(c.replies)
	c.replies = append(kbin.AppendInt32(append(c.replies, 0, 0, 0, 0), correlationID), 0)
	return start
}

func (c *conn) end(start, bytesToCome int) {
	binary.BigEndian.PutUint32(c.replies[start:], uint32(len(c.replies)-start-4+bytesToCome))
}

// appendPartition opens the reply's one topic and its partition 0, with no error.
func appendPartition(reply []byte, topic string) []byte {
	return append(kbin.AppendCompactString(append(reply, 2), topic), 2, 0, 0, 0, 0, 0, 0)
}

func (c *conn) produce(correlationID int32, request kbin.Reader) error {
	request.Span(1 + 2 + 4 + 1) // transactional id, acks, timeout, topic count
	topic := request.UnsafeCompactString()
	request.Span(1 + 4) // partition count, index
	batch := request.CompactBytes()
	if len(batch) < 61 || crc32.Checksum(batch[21:], castagnoli) != binary.BigEndian.Uint32(batch[17:]) {
		return errors.New("corrupt batch")
	}
	offset, err := findLog(topic).append(batch)

	start := c.begin(correlationID)
	c.replies = kbin.AppendInt64(kbin.AppendInt64(appendPartition(c.replies, topic), offset), -1)
	// Log start offset, record errors, message, tags twice, throttle time, tags.
	c.replies = append(kbin.AppendInt64(c.replies, 0), 1, 0, 0, 0, 0, 0, 0, 0, 0)
	c.end(start, 0)
	return err
}

func (c *conn) fetch(correlationID int32, request kbin.Reader) error {
	request.Int32() // replica id
	maxWait := time.Duration(request.Int32()) * time.Millisecond
	request.Span(4 + 4 + 1 + 4 + 4 + 1) // min and max bytes, isolation, session, topic count
	topic := request.UnsafeCompactString()
	request.Span(1 + 4 + 4) // partition count, index, leader epoch
	offset := request.Int64()
	request.Span(4 + 8) // last fetched epoch, log start offset
	l := findLog(topic)
	position, size, endOffset := l.locate(offset, int64(request.Int32()), maxWait)

	start := c.begin(correlationID)
	c.replies = appendPartition(append(c.replies, make([]byte, 4+2+4)...), topic)
	c.replies = kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt64(c.replies, endOffset), endOffset), 0)
	c.replies = kbin.AppendUvarint(kbin.AppendInt32(append(c.replies, 0), -1), uint32(size+1))
	const closingTags = "\x00\x00\x00"
	c.end(start, size+len(closingTags))

	var err error
	if size < 128<<10 {
		// Copying is cheaper than three writes at this size.
		c.replies = slices.Grow(c.replies, size)[:len(c.replies)+size]
		_, err = l.file.ReadAt(c.replies[len(c.replies)-size:], position)
	} else if err = c.flush(); err == nil {
		err = l.send(c.socket, position, size)
	}
	c.replies = append(c.replies, closingTags...)
	return errors.Join(err, c.flush())
}
