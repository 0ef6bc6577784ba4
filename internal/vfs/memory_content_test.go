package vfs

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCrashImagesAndTheirOriginalsChangeApart(t *testing.T) {
	type disk struct {
		*Memory
		cached, synced []byte
	}
	first := NewMemory()
	require.NoError(t, WriteFile(first, "/f", nil))
	require.NoError(t, first.SyncDir("/"))
	disks, luck := []*disk{{Memory: first}}, rand.New(rand.NewPCG(1, 1))
	for step := range 3000 {
		d := disks[luck.IntN(len(disks))]
		file, err := d.Open("/f")
		require.NoError(t, err)
		at := luck.IntN(40)
		resize := func(size int) { d.cached = append(d.cached, make([]byte, 64)...)[:size] }
		switch luck.IntN(8) {
		case 0:
			require.NoError(t, file.Truncate(int64(at)))
			resize(at)
		case 1, 2:
			require.NoError(t, file.Sync())
			d.synced = slices.Clone(d.cached)
		case 3:
			disks = append(disks, &disk{d.AfterKill(), slices.Clone(d.cached), d.synced})
		case 4:
			disks = append(disks, &disk{d.AfterPowerCut(nil), slices.Clone(d.synced), d.synced})
		default:
			data := slices.Repeat([]byte{byte(step)}, 1+luck.IntN(8))
			_, err = file.WriteAt(data, int64(at))
			require.NoError(t, err)
			resize(max(len(d.cached), at+len(data)))
			copy(d.cached[at:], data)
		}
		disks = disks[max(len(disks)-4, 0):]
		for _, d := range disks {
			cached, err := ReadFile(d, "/f")
			require.NoError(t, err)
			require.Equal(t, string(d.cached), string(cached), "step %d", step)
			if luck.IntN(10) == 0 { // an image makes the bytes shared, which must not be the only case tried
				synced, err := ReadFile(d.AfterPowerCut(nil), "/f")
				require.NoError(t, err)
				require.Equal(t, string(d.synced), string(synced), "step %d", step)
			}
		}
	}
}
