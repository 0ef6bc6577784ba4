// Command slowdisk runs Klamm on a disk whose every sync takes a set time longer.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/vfs"
)

func main() {
	delay := flag.Duration("delay", 0, "the time that is added to each sync")
	flag.Parse()

	vfs.OS = &slowDisk{FS: vfs.OS, delay: *delay}
	running, err := broker.Start(context.Background(), broker.Config{File: flag.Arg(0), Log: os.Stderr})
	if err != nil {
		log.Fatal(err)
	}
	<-running.Done()
	log.Fatal(running.Close())
}

// slowDisk serves one sync at a time. If the delays overlapped, a broker that
// syncs each write by itself would look like one that shares its syncs.
type slowDisk struct {
	vfs.FS
	delay time.Duration
	busy  sync.Mutex
}

func (d *slowDisk) Open(path string) (vfs.File, error)   { return d.wrap(d.FS.Open(path)) }
func (d *slowDisk) Create(path string) (vfs.File, error) { return d.wrap(d.FS.Create(path)) }
func (d *slowDisk) SyncDir(dir string) error             { return d.delayed(d.FS.SyncDir(dir)) }

func (d *slowDisk) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return slowFile{file, d}, nil
}

// delayed returns a sync's result late. It blocks its thread, as the sync did.
func (d *slowDisk) delayed(result error) error {
	d.busy.Lock()
	defer d.busy.Unlock()
	for left := unix.NsecToTimespec(d.delay.Nanoseconds()); unix.Nanosleep(&left, &left) != nil; {
		continue // a signal came, and the rest of the time is still to pass
	}
	return result
}

type slowFile struct {
	vfs.File
	disk *slowDisk
}

func (f slowFile) Sync() error     { return f.disk.delayed(f.File.Sync()) }
func (f slowFile) SyncData() error { return f.disk.delayed(f.File.SyncData()) }
