package server

import (
	"cmp"
	"crypto/tls"
	"net"
	"sync"
)

// tlsSocket lies between TLS and the socket. TLS writes each record of 16 KiB by
// itself, and the system call costs more than the encryption, so this gathers them.
type tlsSocket struct {
	net.Conn
	// mutex orders the records of a reply with the alerts that a read or a close may write.
	mutex sync.Mutex
	// records is nil unless a write is being gathered.
	records *[]byte
}

func (s *tlsSocket) Write(record []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.records == nil {
		return s.Conn.Write(record)
	}
	*s.records = append(*s.records, record...)
	return len(record), nil
}

// writeThrough has stream, which lies on the socket, encrypt data, and sends it with one system call.
func (s *tlsSocket) writeThrough(stream *tls.Conn, data []byte) (int, error) {
	records := outputs.Get().(*[]byte)
	defer giveOutput(records)
	s.mutex.Lock()
	s.records = records
	s.mutex.Unlock()

	n, encryptErr := stream.Write(data)

	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.records = nil
	_, err := s.Conn.Write(*records)
	return n, cmp.Or(encryptErr, err)
}
