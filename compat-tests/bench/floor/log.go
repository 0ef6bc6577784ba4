package main

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sort"
	"sync"
	"syscall"
	"time"
)

var logs struct {
	sync.RWMutex
	byTopic map[string]*partitionLog
}

// partitionLog is one file, and the end of each batch in it.
type partitionLog struct {
	file    *os.File
	durable bool

	mutex sync.Mutex
	ends  []end
	grown chan struct{}

	syncMutex sync.Mutex
	synced    int
}

type end struct{ offset, position int64 }

func createLog(dir, topic string, durable bool) error {
	file, err := os.Create(filepath.Join(dir, topic))
	logs.Lock()
	defer logs.Unlock()
	if logs.byTopic == nil {
		logs.byTopic = map[string]*partitionLog{}
	}
	logs.byTopic[topic] = &partitionLog{file: file, durable: durable, ends: make([]end, 1, 1<<16)}
	return err
}

func findLog(topic string) *partitionLog {
	logs.RLock()
	defer logs.RUnlock()
	return logs.byTopic[topic]
}

func deleteLog(topic string) error {
	file := findLog(topic).file
	logs.Lock()
	defer logs.Unlock()
	delete(logs.byTopic, topic)
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func (l *partitionLog) append(batch []byte) (baseOffset int64, err error) {
	l.mutex.Lock()
	last := l.ends[len(l.ends)-1]
	binary.BigEndian.PutUint64(batch, uint64(last.offset))
	_, err = l.file.WriteAt(batch, last.position)
	l.ends = append(l.ends, end{last.offset + int64(binary.BigEndian.Uint32(batch[57:])), last.position + int64(len(batch))})
	written := len(l.ends)
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
	l.mutex.Unlock()

	if l.durable && err == nil {
		err = l.sync(written)
	}
	return last.offset, err
}

// sync lets concurrent writers share one fdatasync.
func (l *partitionLog) sync(written int) error {
	l.syncMutex.Lock()
	defer l.syncMutex.Unlock()
	if l.synced >= written {
		return nil
	}
	l.mutex.Lock()
	l.synced = len(l.ends)
	l.mutex.Unlock()
	return syscall.Fdatasync(int(l.file.Fd()))
}

// locate returns the whole batches from offset that fit maxBytes, waiting for the first.
func (l *partitionLog) locate(offset, maxBytes int64, maxWait time.Duration) (position int64, size int, endOffset int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.ends[len(l.ends)-1].offset <= offset {
		if l.grown == nil {
			l.grown = make(chan struct{})
		}
		grown := l.grown
		l.mutex.Unlock()
		select {
		case <-grown:
		case <-time.After(maxWait):
		}
		l.mutex.Lock()
	}
	position = l.ends[sort.Search(len(l.ends), func(i int) bool { return l.ends[i].offset > offset })-1].position
	last := l.ends[sort.Search(len(l.ends), func(i int) bool { return l.ends[i].position > position+maxBytes })-1]
	return position, int(last.position - position), l.ends[len(l.ends)-1].offset
}

func (l *partitionLog) send(socket *net.TCPConn, position int64, size int) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	stop := position + int64(size)
	var failure error
	err = raw.Write(func(fd uintptr) (done bool) {
		for failure = nil; position < stop && (failure == nil || errors.Is(failure, syscall.EINTR)); {
			_, failure = syscall.Sendfile(int(fd), int(l.file.Fd()), &position, int(stop-position))
		}
		return !errors.Is(failure, syscall.EAGAIN)
	})
	return errors.Join(err, failure)
}
