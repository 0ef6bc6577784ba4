package storage

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// A journal file grows to maxJournalBytes, or to one journalShare of the free space.
	maxJournalBytes = 32 << 20
	journalShare    = 100
	// journalLifetime bounds how long the journal keeps a copy of any record, and
	// how long an idle one keeps its files.
	journalLifetime = time.Minute
	// A sync is fastest if it changes neither the file's size nor its blocks. So
	// a file that has to grow is filled with zeros ahead of its frames.
	minJournalGrowth, maxJournalGrowth = 16 << 10, 256 << 10
)

var zeros [maxJournalGrowth]byte

// journalFiles are the files of one journal, of which there are at most two.
// Frames go to the active one. Once that is full it is sealed: the logs that have
// entries in it are synced in place, in the background, and it is then kept as a
// spare under a new name. If the active file fills before that is done, logs are
// synced in place until it is.
type journalFiles struct {
	store *Store
	// dir is the log directory.
	dir directory

	// mu is held while the files are written. It is taken before a log's mu, and
	// after its diskMu.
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

	// heldMu guards held, so that it can be read during a sync.
	heldMu sync.Mutex
	// held has the logs that have entries in the files.
	held map[ID]heldLog
}

type heldLog struct {
	log     *Log
	dirName string
	// generation is that of the file with its latest entry.
	generation int64
}

type journalFile struct {
	name journalName
	data *handle
	// position is where the next frame goes. The file is sealed when that passes limit.
	position, size, limit int64
}

// writable readies a file for the next frame, and reports whether there is one.
func (f *journalFiles) writable() bool {
	if f.store.noSync || f.failure != nil {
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

func (f *journalFiles) activate() error {
	_, usableBytes, err := f.dir.fs.Space(f.dir.path)
	if err != nil {
		return f.fail(err)
	}
	if f.active, f.spare = f.spare, nil; f.active == nil {
		if f.active, err = f.create(); err != nil {
			return f.fail(err)
		}
	}
	f.active.limit = min(positiveOr(f.store.journalBytes, maxJournalBytes), max(usableBytes/journalShare, minJournalGrowth))
	f.ageFromNow()
	return nil
}

func (f *journalFiles) nextName() journalName {
	f.generation++
	return journalName{generation: f.generation, salt: rand.Uint64()}
}

func (f *journalFiles) create() (*journalFile, error) {
	name := f.nextName()
	if err := f.dir.write(name.String(), nil); err != nil {
		return nil, err
	}
	if err := f.dir.sync(); err != nil {
		return nil, errors.Join(err, f.dir.remove(name.String()))
	}
	return &journalFile{name: name, data: f.dir.handle(name.String())}, nil
}

// write makes a frame durable, even in a file that is full.
func (f *journalFiles) write(frame []byte) error {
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
	file, err := j.data.acquire()
	if err != nil {
		return err
	}
	defer j.data.release()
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
		return syncFailure(err)
	}
	j.position = end
	return nil
}

// fail returns err, and takes the journal out of use unless the trouble may pass.
func (f *journalFiles) fail(err error) error {
	if err != nil && !isPassing(err) && f.failure == nil {
		f.failure = err
		f.store.logger.Error().Err(err).Str("path", f.dir.path).Msg("the journal has failed; each partition is synced by itself until the next start")
		f.retire()
	}
	return err
}

func (f *journalFiles) ageFromNow() {
	if f.aging != nil {
		f.aging.Stop()
	}
	f.aging = time.AfterFunc(journalLifetime, func() {
		f.store.tasks.start(func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.retire()
		})
	})
}

// retire begins to remove the files, and goes on doing so until none is left.
func (f *journalFiles) retire() {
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

func (f *journalFiles) seal(reuse bool) {
	f.sealed, f.sealedGeneration, f.active = f.active, f.active.name.generation, nil
	f.releaseSoon(reuse)
}

func (f *journalFiles) releaseSoon(reuse bool) {
	f.releasing = true
	path := f.sealed.data.path
	f.store.tasks.start(func() {
		err := f.syncLogs()
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.releasing = false; err == nil {
			err = f.release(reuse && f.failure == nil)
		}
		if err != nil {
			f.store.shortages.Warn().Err(err).Str("path", path).Msg("keeping a journal file, since it may hold the only durable copy of some records")
		}
	})
}

// syncLogs syncs in place the logs that have entries in the files.
func (f *journalFiles) syncLogs() error {
	f.heldMu.Lock()
	held := slices.Collect(maps.Values(f.held))
	f.heldMu.Unlock()
	var syncs errgroup.Group
	syncs.SetLimit(diskWorkers)
	for _, h := range held {
		syncs.Go(func() error {
			h.log.diskMu.Lock()
			defer h.log.diskMu.Unlock()
			return h.log.syncJournaled()
		})
	}
	return syncs.Wait()
}

// release ends the sealed file, whose entries are all synced in place. A new name
// disowns its frames as surely as removing it would.
func (f *journalFiles) release(reuse bool) (err error) {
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

func (f *journalFiles) rename(file *journalFile) error {
	name := f.nextName()
	if err := f.dir.rename(file.name.String(), name.String()); err != nil {
		return err
	}
	file.data.retire()
	file.name, file.data, file.position = name, f.dir.handle(name.String()), 0
	return f.dir.sync()
}

func (f *journalFiles) remove(file *journalFile) error {
	file.data.retire()
	if err := f.dir.remove(file.name.String()); err != nil {
		return err
	}
	return f.dir.sync()
}

// enter notes that the next frame has an entry for a log.
func (f *journalFiles) enter(l *Log, dirName string) {
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	f.held[l.id] = heldLog{l, dirName, f.active.name.generation}
}

func (f *journalFiles) find(id ID) (heldLog, bool) {
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	held, ok := f.held[id]
	return held, ok
}

func (f *journalFiles) forget(id ID) {
	f.heldMu.Lock()
	defer f.heldMu.Unlock()
	delete(f.held, id)
}

// close removes the files, unless a log that has failed needs them at the next
// start. The store's logs must be closed, and its tasks stopped.
func (f *journalFiles) close() error {
	if f.aging != nil {
		f.aging.Stop()
	}
	err := f.syncLogs()
	// The older file goes first, since the newer may revoke its entries.
	for _, file := range []*journalFile{f.sealed, f.active, f.spare} {
		if file != nil {
			if file.data.retire(); err == nil {
				err = f.remove(file)
			}
		}
	}
	return err
}
