package boltlog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"go.etcd.io/bbolt"

	"github.com/klamm/klamm/protocol"
)

// The types of entry that Klamm wrote.
const (
	typeCommand       = 0
	typeNoop          = 1
	typeBarrier       = 4
	typeConfiguration = 5
)

func readDatabase(path string) (state State, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return State{}, err
	}
	// bbolt maps the file and trusts it, so damage shows as a panic or a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s is damaged: %w", File, err)
		}
	}()
	if len(content) == 0 {
		// A first start made the file, filled it, and then made the directory.
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), SnapshotsDir)); errors.Is(err, fs.ErrNotExist) {
			return State{}, nil
		}
		return State{}, errors.New("it is empty")
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return State{}, err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > int64(len(content)) {
			return fmt.Errorf("it has %d bytes of %d", len(content), tx.Size())
		}
		if !isMetaPage(content) || !isMetaPage(content[db.Info().PageSize:]) {
			return errors.New("one of its first two pages fails its checksum")
		}
		values, entries := tx.Bucket([]byte("conf")), tx.Bucket([]byte("logs"))
		if values == nil || entries == nil {
			// Each new file has had two transactions, and the next makes the buckets.
			if tx.ID() < 2 {
				return nil
			}
			return errors.New("a bucket is missing")
		}
		if !isTree(content, db.Info().PageSize, uint64(entries.Root())) {
			return errors.New("its pages refer to each other in a circle")
		}
		return errors.Join(state.readValues(values), entries.ForEach(state.readEntry))
	})
	return state, err
}

// isMetaPage verifies the checksum of one of bbolt's two roots. If the newer one
// is damaged, bbolt silently uses the older, and so forgets the last write.
func isMetaPage(page []byte) bool {
	const start, end = 16, 72
	sum := fnv.New64a()
	_, _ = sum.Write(page[start:end]) // never fails
	return sum.Sum64() == binary.NativeEndian.Uint64(page[end:])
}

// isTree reports whether the walk from a page to its leaves ends. bbolt would follow a circle until memory runs out.
func isTree(content []byte, pageBytes int, root uint64) bool {
	const flagsAt, countAt, branchFlag, headerBytes, elementBytes, childAt = 8, 10, 1, 16, 16, 8
	pages := []uint64{root}
	for i := 0; i < len(pages) && len(pages) <= len(content)/pageBytes; i++ {
		page := content[pages[i]*uint64(pageBytes):]
		if binary.NativeEndian.Uint16(page[flagsAt:]) != branchFlag {
			continue
		}
		for child := range int(binary.NativeEndian.Uint16(page[countAt:])) {
			pages = append(pages, binary.NativeEndian.Uint64(page[headerBytes+child*elementBytes+childAt:]))
		}
	}
	return len(pages) <= len(content)/pageBytes
}

func (s *State) readValues(values *bbolt.Bucket) error {
	number := func(key string) uint64 {
		if value := values.Get([]byte(key)); value != nil {
			return binary.BigEndian.Uint64(value)
		}
		return 0
	}
	s.Term = number("CurrentTerm")
	if voteTerm := number("LastVoteTerm"); voteTerm >= s.Term {
		s.Term = voteTerm
		s.Vote, _, _ = strings.Cut(string(values.Get([]byte("LastVoteCand"))), "@")
	}
	var identity struct{ Disk, LogID protocol.UUID }
	if value := values.Get([]byte("Identity")); value != nil {
		if err := json.Unmarshal(value, &identity); err != nil {
			return err
		}
	}
	s.Disk, s.LogID = identity.Disk, identity.LogID
	return nil
}

func (s *State) readEntry(key, value []byte) error {
	var stored struct {
		Index, Term uint64
		Type        uint8
		Data        []byte
	}
	index := binary.BigEndian.Uint64(key)
	if err := decodeMsgpack(value, &stored); err != nil {
		return fmt.Errorf("entry %d: %w", index, err)
	}
	entry := Entry{Index: stored.Index, Term: stored.Term}
	valid := stored.Type == typeNoop || stored.Type == typeBarrier
	switch stored.Type {
	case typeCommand:
		entry.Command, valid = bytes.Clone(stored.Data), len(stored.Data) > 0
	case typeConfiguration:
		var c configuration
		valid = decodeMsgpack(stored.Data, &c) == nil && len(c.Servers) > 0
		entry.Members = c.members()
	}
	if !valid || stored.Index != index || stored.Term == 0 {
		return fmt.Errorf("entry %d is malformed", index)
	}
	s.Entries = append(s.Entries, entry)
	return nil
}

func decodeMsgpack(data []byte, into any) error {
	return codec.NewDecoderBytes(data, new(codec.MsgpackHandle)).Decode(into)
}
