package diskhealth

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
)

func withMonitor(t *testing.T, play func(t *testing.T, m *Monitor, disk *vfs.Memory, fs vfs.FS)) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMemory()
		for _, dir := range []string{"orders-0", "__consumer_offsets-7", "raft"} {
			require.NoError(t, disk.MakeDir("/data/"+dir))
		}
		m, err := New(Options{LogDirs: []string{"/data"}, LogDisk: disk, Timeout: 5 * time.Second, Logger: zerolog.Nop()})
		require.NoError(t, err)
		defer m.Close()
		play(t, m, disk, m.Wrap(disk))
	})
}

func writeAndSync(fs vfs.FS, path string) {
	if file, err := fs.Create(path); err == nil {
		_, _ = file.WriteAt([]byte("x"), 0)
		_ = file.Sync()
		_ = file.Close()
	}
}

func after(wait time.Duration, m *Monitor) Trouble {
	<-time.After(wait)
	synctest.Wait()
	return m.Trouble()
}

func TestDiskThatDoesNotAnswerIsHungUntilItDoes(t *testing.T) {
	for name, c := range map[string]struct {
		op                vfs.Op
		path              string
		notBefore, within time.Duration
	}{
		"all writes":          {vfs.OpWrite, "/data", 5 * time.Second, 7 * time.Second},
		"only syncs":          {vfs.OpSync, "/data", 5 * time.Second, 7 * time.Second},
		"one file's writes":   {vfs.OpWrite, "orders-0", 9 * time.Second, 11 * time.Second},
		"one file's own sync": {vfs.OpSync, "orders-0", 44 * time.Second, 46 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withMonitor(t, func(t *testing.T, m *Monitor, disk *vfs.Memory, fs vfs.FS) {
				thawed := make(chan struct{})
				thaw := sync.OnceFunc(func() { close(thawed) })
				defer thaw()
				disk.Intercept(func(op vfs.Op, path string) error {
					if op == c.op && strings.Contains(path, c.path) {
						<-thawed
					}
					return nil
				})
				go writeAndSync(fs, "/data/orders-0/0.log")
				require.Empty(t, after(c.notBefore, m))
				require.True(t, after(c.within-c.notBefore, m).Of("/data").Hung())
				require.True(t, after(time.Hour, m).LogsHang())
				thaw()
				require.Empty(t, after(2*time.Second, m))
				_, err := disk.Stat("/data/" + probeFile)
				require.Error(t, err)
			})
		})
	}
}

func TestSlowDiskIsNeverHungAndAVerySlowOneStaysSo(t *testing.T) {
	for delay, changes := range map[time.Duration]int{3 * time.Second: 0, 6 * time.Second: 1} {
		withMonitor(t, func(t *testing.T, m *Monitor, disk *vfs.Memory, fs vfs.FS) {
			disk.Intercept(func(vfs.Op, string) error { <-time.After(delay); return nil })
			seen := 0
			for range 20 {
				_, changed := m.Watch()
				writeAndSync(fs, "/data/orders-0/0.log")
				select {
				case <-changed:
					seen++
				default:
				}
			}
			require.Equal(t, changes, seen)
		})
	}
}

func TestLongJobIsNoHangWhileTheDiskAnswers(t *testing.T) {
	withMonitor(t, func(t *testing.T, m *Monitor, disk *vfs.Memory, _ vfs.FS) {
		defer m.WatchDisk()()
		require.Empty(t, after(10*time.Minute, m))
		thawed := make(chan struct{})
		defer close(thawed)
		disk.Intercept(func(vfs.Op, string) error { <-thawed; return nil })
		require.True(t, after(7*time.Second, m).Hangs())
	})
}

func TestIdleOrQuickDiskIsLeftAlone(t *testing.T) {
	withMonitor(t, func(t *testing.T, m *Monitor, disk *vfs.Memory, fs vfs.FS) {
		m.KeepReserves(func() int64 { return 1 << 20 })
		after(time.Second, m)
		disk.Intercept(func(op vfs.Op, path string) error {
			if !strings.Contains(path, "orders") {
				t.Errorf("%s of %s", op, path)
			}
			return nil
		})
		writeAndSync(fs, "/data/orders-0/0.log")
		after(time.Hour, m)
		require.False(t, m.dirs[0].watching.Load() || m.dirs[0].reviewing.Load())
	})
}

func reserved(t *testing.T, disk vfs.FS) int64 {
	info, err := disk.Stat("/data/" + reserveFile)
	require.NoError(t, err)
	return info.Size
}

func TestOnlyEssentialWritesUseTheReserve(t *testing.T) {
	withMonitor(t, func(t *testing.T, m *Monitor, disk *vfs.Memory, fs vfs.FS) {
		require.NoError(t, vfs.WriteFile(disk, "/other", make([]byte, 20<<20)))
		m.KeepReserves(func() int64 { return 2 << 20 })
		require.Empty(t, after(time.Second, m))
		disk.SetFree(0)

		data := make([]byte, 200<<10)
		require.True(t, vfs.IsFull(vfs.WriteFile(fs, "/data/orders-0/0.log", data)))
		require.True(t, after(time.Second, m).Of("/data").Full)
		require.EqualValues(t, 2<<20, reserved(t, disk))
		for _, path := range []string{"raft/raft.wal", "__consumer_offsets-7/0.log", "klamm-journal.1.0"} {
			require.NoError(t, vfs.WriteFile(fs, "/data/"+path, data))
		}
		require.NoError(t, m.WithReserve(func() error { return vfs.WriteFile(fs, "/data/orders-0/0.log", data) }))
		require.True(t, vfs.IsFull(vfs.WriteFile(fs, "/data/raft/huge", make([]byte, 4<<20))))
		require.NoError(t, fs.Remove("/data/raft/huge"))

		require.True(t, after(time.Minute, m).Of("/data").Full, "the reserve comes before producers")
		require.NoError(t, disk.Remove("/other"))
		require.False(t, m.StillFull("/data"))
		require.EqualValues(t, 2<<20, reserved(t, disk))
	})
}

func TestReserveFollowsTheNeedUpToATenthOfTheVolume(t *testing.T) {
	withMonitor(t, func(t *testing.T, m *Monitor, disk *vfs.Memory, _ vfs.FS) {
		disk.SetFree(40 << 20)
		for _, c := range [][2]int64{{1 << 20, 1 << 20}, {1 << 30, 4 << 20}, {2 << 20, 2 << 20}} {
			m.KeepReserves(func() int64 { return c[0] })
			after(time.Second, m)
			require.Equal(t, c[1], reserved(t, disk))
		}
	})
}
