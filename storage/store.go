package storage

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/journal"
)

// Store holds the logs of one broker and runs their upkeep: timed flushes,
// retention, compaction and producer expiry.
//
// Calls for one partition take turns. Calls for different partitions run side by
// side: no lock of the whole store is held while a log is recovered or deleted.
type Store struct {
	fs    vfs.FS
	files *diskio.Cache
	// dirs holds the absolute paths of the log directories.
	dirs []string
	// journals holds the journal of each.
	journals map[string]*journal.Journal
	// volumes holds the volume of each that can be synced as a whole.
	volumes map[string]vfs.Volume
	options atomic.Pointer[Options]
	logger  zerolog.Logger
	// shortages is a logger for trouble that every write may report.
	shortages zerolog.Logger
	tasks     *tasks
	trash     trash
	strays    strayList
	fullDisks fullDisks
	// producers is the sum of those that each open log remembers.
	producers atomic.Int64
	// cleanerThreads counts the goroutines that are compacting.
	cleanerThreads atomic.Int64
	// naming is shared to make a log's directory, and held alone to rename one into place.
	naming sync.RWMutex

	mu     sync.Mutex
	slots  map[protocol.TopicPartition]*slot
	counts map[string]int // of slots, by log directory
	closed bool
	// retuned is closed, and replaced, when the options change.
	retuned chan struct{}
}

// slot is a partition that is open or on disk. The store's mu guards its fields.
type slot struct {
	// busy is held while the partition is opened, deleted or closed.
	busy sync.Mutex
	id   ID
	// unclaimed says that the directory has lost its topic id. The first topic to
	// ask for it is taken to be its owner.
	unclaimed bool
	logDir    string
	// foundAs is the name of the directory that the start found, if any. Once the
	// log is open, it knows its directory itself.
	foundAs string
	log     *Log
}

// Open finds the logs under the directories, without reading them.
func Open(options Options) (*Store, error) {
	if len(options.Dirs) == 0 {
		return nil, errors.New("a store needs at least one log directory")
	}
	s := &Store{
		fs: cmp.Or(options.FS, vfs.OS), files: &diskio.Cache{Limit: options.maxOpenFiles},
		logger: options.Logger, shortages: options.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}),
		journals: map[string]*journal.Journal{},
		tasks:    newTasks(), retuned: make(chan struct{}),
		slots: map[protocol.TopicPartition]*slot{}, counts: map[string]int{},
	}
	if options.NoSync {
		s.fs = vfs.WithoutSync(s.fs)
	}
	if options.maxOpenFiles <= 0 {
		s.files = diskio.ProcessCache()
	}
	s.options.Store(options.withDefaults())
	s.trash.store = s
	for _, dir := range options.Dirs {
		if err := s.discover(dir); err != nil {
			s.tasks.stop()
			return nil, fmt.Errorf("log directory %s: %w", dir, err)
		}
	}
	s.openVolumes()
	s.startUpkeep()
	return s, nil
}

func (s *Store) directory(logDir, name string) diskio.Dir {
	return diskio.Dir{FS: s.fs, Cache: s.files, Path: filepath.Join(logDir, name)}
}

// journalOf returns the journal of the log directory that holds a partition's.
func (s *Store) journalOf(dir diskio.Dir) *journal.Journal { return s.journals[filepath.Dir(dir.Path)] }

// parked returns the records that a journal keeps for a log whose files could not take them.
func (s *Store) parked(id ID) journal.Parked {
	for _, j := range s.journals {
		if parked := j.Parked(journal.ID(id)); parked.Err != nil {
			return parked
		}
	}
	return journal.Parked{}
}

var errStoreClosed = protocol.Errorf(kerr.NotLeaderForPartition, "the broker's logs are closed")

// Log opens a log, recovering it if need be, or begins a new one, whose files
// appear at its first append. It deletes a log of the same name and another
// topic id. A log that is open already takes the new settings.
func (s *Store) Log(id ID, config Config) (*Log, error) {
	if err := protocol.CheckTopicName(id.Topic); err != nil {
		return nil, err
	}
	if id.Partition < 0 {
		return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "a partition cannot be numbered %d", id.Partition)
	}
	for {
		at, err := s.lockSlot(id, true)
		if err != nil {
			return nil, err
		}
		if at.id == id || at.unclaimed {
			defer at.busy.Unlock()
			return s.open(at, id, config)
		}
		err = s.vacate(at, nil)
		at.busy.Unlock()
		if err != nil {
			return nil, err
		}
	}
}

// lockSlot returns the busy slot for a partition's name, of whatever topic id. If
// there is none it returns nil, or makes one in the emptiest directory.
func (s *Store) lockSlot(id ID, create bool) (*slot, error) {
	for {
		s.mu.Lock()
		at, closed := s.slots[id.TopicPartition], s.closed
		if at == nil && create && !closed {
			at = &slot{id: id, logDir: s.emptiestDir()}
			s.slots[id.TopicPartition] = at
			s.counts[at.logDir]++
		}
		s.mu.Unlock()
		if closed {
			return nil, errStoreClosed
		}
		if at == nil {
			return nil, nil
		}
		at.busy.Lock()
		s.mu.Lock()
		current := s.slots[id.TopicPartition] == at && !s.closed
		s.mu.Unlock()
		if current {
			return at, nil
		}
		at.busy.Unlock()
	}
}

// emptiestDir picks the directory for a new log. It needs mu.
func (s *Store) emptiestDir() string {
	dirs := slices.Clone(s.dirs)
	for _, cordoned := range s.options.Load().CordonedDirs {
		path, _ := filepath.Abs(cordoned) // one that cannot be resolved matches none
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == path })
	}
	if len(dirs) == 0 {
		dirs = s.dirs
	}
	return slices.MinFunc(dirs, func(a, b string) int { return s.counts[a] - s.counts[b] })
}

func (s *Store) open(at *slot, id ID, config Config) (*Log, error) {
	if at.log != nil {
		at.log.Configure(config)
		if err := at.log.usable(); err != nil {
			return nil, err
		}
		return at.log, nil
	}
	s.mu.Lock()
	dir, onDisk := s.directory(at.logDir, cmp.Or(at.foundAs, id.String())), at.foundAs != ""
	s.mu.Unlock()
	if parked := s.parked(id); onDisk && parked.Err != nil {
		return nil, protocol.Errorf(kerr.KafkaStorageError, "log %s is offline: %w", id, parked.Err)
	}
	l := newLog(s, id, config, dir, onDisk)
	if onDisk {
		if err := l.open(); err != nil {
			if diskio.IsDamage(err) {
				l.markDamaged(err)
			}
			_ = l.close(false) // only lets go of the files
			return nil, l.offlineError(err)
		}
	} else {
		// A replica that was moved away and back must not get its earlier records from a replay.
		for _, j := range s.journals {
			if err := j.Revoke(journal.ID(id)); err != nil {
				return nil, l.offlineError(err)
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at.id, at.unclaimed, at.log = id, false, l
	return l, nil
}

// List returns every log that is open or on disk, in order of name. It leaves
// out a directory that has lost its topic id, which must not be taken for stale.
func (s *Store) List() []ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := make([]ID, 0, len(s.slots))
	for _, at := range s.slots {
		if !at.unclaimed {
			ids = append(ids, at.id)
		}
	}
	slices.SortFunc(ids, func(a, b ID) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition)) })
	return ids
}

// openLogs returns the logs that are in service.
func (s *Store) openLogs() (logs []*Log) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range s.slots {
		if at.log != nil && at.log.usable() == nil {
			logs = append(logs, at.log)
		}
	}
	return logs
}
