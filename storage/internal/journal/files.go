package journal

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/storage/internal/diskio"
)

const (
	// A journal file grows to maxJournalBytes, or to one journalShare of the free space.
	maxJournalBytes = 32 << 20
	journalShare    = 100
	// Lifetime bounds how long the journal keeps a copy of any record, and
	// how long an idle one keeps its files.
	Lifetime = time.Minute
	// A sync is fastest if it changes neither the file's size nor its blocks. So
	// a file that has to grow is filled with zeros ahead of its frames.
	minJournalGrowth, maxJournalGrowth = 16 << 10, 256 << 10
	// releaseWorkers is how many logs are synced at once to release a file.
	releaseWorkers = 8
)

var zeros [maxJournalGrowth]byte

// fileSet holds the files of one journal, of which there are at most two.
// Frames go to the active one. Once that is full it is sealed: the logs that have
// entries in it are synced in place, in the background, and it is then kept as a
// spare under a new name. If the active file fills before that is done, logs are
// synced in place until it is.
type fileSet struct {
	Options

	// mu is held while the files are written. It is taken before the lock of a
	// log's appends, and after that of its syncs.
	mu sync.Mutex
	// Any of these may be nil.
	active, sealed, spare *journalFile
	// generation is the last one given out, and sealedGeneration that of the sealed file's frames.
	generation, sealedGeneration int64
	// failure is set, for good, by a write or sync that failed for another reason than a shortage.
	failure error
	// releasing says that a goroutine is working on the sealed file.
	releasing bool
	// aging runs while there are files.
	aging *time.Timer

	// heldMu guards the two maps, so that they can be read during a sync.
	heldMu sync.Mutex
	// held has the logs that have entries in the files.
	held   map[ID]heldLog
	parked map[ID]Parked
}

type heldLog struct {
	log     Log
	dirName string
	// generation is that of the file with its latest entry.
	generation int64
}

type journalFile struct {
	name FileName
	data *diskio.Handle
	// position is where the next frame goes. The file is sealed when that passes limit.
	position, size, limit int64
}

// writable readies a file for the next frame, and reports whether there is one.
func (f *fileSet) writable() bool {
	if f.Disabled || f.failure != nil {
		return false
	}
	if f.active != nil && f.active.position >= f.active.limit {
		if f.sealed != nil {
			return false
		}
		f.seal(true)
	}
	return f.active != nil || f.activate() == nil
}

func (f *fileSet) activate() error {
	_, usableBytes, err := f.Dir.FS.Space(f.Dir.Path)
	if err != nil {
		return f.fail(err)
	}
	if f.active, f.spare = f.spare, nil; f.active == nil {
		if f.active, err = f.create(); err != nil {
			return f.fail(err)
		}
	}
	f.active.limit = min(cmp.Or(f.FileBytes, maxJournalBytes), max(usableBytes/journalShare, minJournalGrowth))
	f.ageFromNow()
	return nil
}

func (f *fileSet) nextName() FileName {
	f.generation++
	return FileName{generation: f.generation, salt: rand.Uint64()}
}

func (f *fileSet) create() (*journalFile, error) {
	name := f.nextName()
	if err := f.Dir.Write(name.String(), nil); err != nil {
		return nil, err
	}
	if err := f.Dir.Sync(); err != nil {
		return nil, errors.Join(err, f.Dir.Remove(name.String()))
	}
	return &journalFile{name: name, data: f.Dir.Handle(name.String())}, nil
}

// write makes a frame durable, even in a file that is full.
func (f *fileSet) write(frame []byte) error {
	if f.failure != nil {
		return f.failure
	}
	if f.active == nil {
		if err := f.activate(); err != nil {
			return err
		}
	}
	return f.fail(f.active.write(frame))
}

func (j *journalFile) write(frame []byte) error {
	file, err := j.data.Acquire()
	if err != nil {
		return err
	}
	defer j.data.Release()
	j.name.finishFrame(frame)
	if _, err := file.WriteAt(frame, j.position); err != nil {
		return err
	}
	end := j.position + int64(len(frame))
	if end > j.size {
		growth := min(max(end, minJournalGrowth), maxJournalGrowth, j.limit-end)
		if j.size = end; growth > int64(len(frame)) {
			filled, _ := file.WriteAt(zeros[:growth], end) // without them the next sync is only slower
			j.size += int64(filled)
		}
	}
	if err := file.SyncData(); err != nil {
		return diskio.SyncFailure(err)
	}
	j.position = end
	return nil
}

// fail returns err, and takes the journal out of use unless the trouble may pass.
func (f *fileSet) fail(err error) error {
	if err != nil && !diskio.IsTransient(err) && f.failure == nil {
		f.failure = err
		f.Logger.Error().Err(err).Str("path", f.Dir.Path).Msg("the journal has failed; each partition is synced by itself until the next start")
		f.retire()
	}
	return err
}

func (f *fileSet) ageFromNow() {
	if f.aging != nil {
		f.aging.Stop()
	}
	f.aging = time.AfterFunc(Lifetime, func() {
		f.Go(func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.retire()
		})
	})
}

// retire begins to remove the files, and goes on doing so until none is left.
func (f *fileSet) retire() {
	if f.spare != nil {
		_ = f.remove(f.spare) // it holds no entries, and the next start removes it
		f.spare = nil
	}
	switch {
	case f.sealed == nil && f.active == nil:
		return
	case f.sealed == nil:
		f.seal(false)
	case !f.releasing:
		f.releaseSoon(false)
	}
	f.ageFromNow()
}

func (f *fileSet) seal(reuse bool) {
	f.sealed, f.sealedGeneration, f.active = f.active, f.active.name.generation, nil
	f.releaseSoon(reuse)
}

func (f *fileSet) releaseSoon(reuse bool) {
	f.releasing = true
	path := f.sealed.data.Path
	f.Go(func() {
		offline, err := f.syncLogs()
		f.mu.Lock()
		defer f.mu.Unlock()
		if err == nil {
			err = f.parkOffline(offline)
		}
		if f.releasing = false; err == nil {
			err = f.release(reuse && f.failure == nil)
		}
		if err != nil {
			f.Shortages.Warn().Err(err).Str("path", path).Msg("keeping a journal file, since it may hold the only durable copy of some records")
		}
	})
}

// offlineLog is a log that will never sync its entries in place.
type offlineLog struct {
	id ID
	heldLog
	err error
}

// syncLogs syncs in place the logs that have entries in the files. The error is one that may pass.
func (f *fileSet) syncLogs() (offline []offlineLog, _ error) {
	f.heldMu.Lock()
	held := maps.Clone(f.held)
	f.heldMu.Unlock()
	var mu sync.Mutex
	var syncs errgroup.Group
	syncs.SetLimit(releaseWorkers)
	for id, h := range held {
		syncs.Go(func() error {
			err := h.log.SyncJournaled()
			if !errors.Is(err, kerr.KafkaStorageError) || diskio.IsTransient(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			offline = append(offline, offlineLog{id, h, err})
			return nil
		})
	}
	err := syncs.Wait()
	return offline, err
}

// release ends the sealed file, whose entries are all synced in place. A new name
// invalidates its frames as surely as removing it would.
func (f *fileSet) release(reuse bool) (err error) {
	file := f.sealed
	if reuse {
		err = f.rename(file)
	} else {
		err = f.remove(file)
	}
	if err != nil {
		return err
	}
	if f.sealed = nil; reuse {
		f.spare = file
	}
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	maps.DeleteFunc(f.held, func(_ ID, h heldLog) bool { return h.generation <= f.sealedGeneration })
	return nil
}

func (f *fileSet) rename(file *journalFile) error {
	name := f.nextName()
	if err := f.Dir.Rename(file.name.String(), name.String()); err != nil {
		return err
	}
	file.data.Retire()
	file.name, file.data, file.position = name, f.Dir.Handle(name.String()), 0
	return f.Dir.Sync()
}

func (f *fileSet) remove(file *journalFile) error {
	file.data.Retire()
	if err := f.Dir.Remove(file.name.String()); err != nil {
		return err
	}
	return f.Dir.Sync()
}

// enter notes that the next frame has an entry for a log.
func (f *fileSet) enter(id ID, l Log, dirName string) {
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	f.held[id] = heldLog{l, dirName, f.active.name.generation}
}

func (f *fileSet) find(id ID) (heldLog, bool) {
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	held, ok := f.held[id]
	return held, ok
}

func (f *fileSet) forget(id ID) {
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	delete(f.held, id)
}

func (f *fileSet) close() error {
	if f.aging != nil {
		f.aging.Stop()
	}
	offline, err := f.syncLogs()
	for _, l := range offline {
		err = errors.Join(err, l.err)
	}
	// The older file goes first, since the newer may revoke its entries.
	for _, file := range []*journalFile{f.sealed, f.active, f.spare} {
		if file != nil {
			if file.data.Retire(); err == nil {
				err = f.remove(file)
			}
		}
	}
	return err
}
