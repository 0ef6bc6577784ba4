package storage

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPauseOfCompactionEndsByItselfOrWhenCutShort(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, compacting())
		for _, end := range []func(){func() { time.Sleep(time.Minute) }, func() { f.PauseCompaction(0) }} {
			f.put("a=1", "a=2")
			before, count := f.pairs(), f.Compactions()
			f.PauseCompaction(time.Minute)
			f.clean()
			assert.Equal(t, before, f.pairs())
			assert.Equal(t, count, f.Compactions())

			end()
			f.clean()
			assert.Equal(t, []string{"a=2"}, f.pairs())
			assert.Greater(t, f.Compactions(), count)
		}
	})
}

func TestRoundThatIsUnderWayWaitsOutAPause(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, compacting())
		f.put("a=1", "a=2")
		f.rollNow()
		round, _ := f.cleaner.beginRound()
		f.PauseCompaction(time.Minute)
		go func() {
			_, err := round.Run()
			assert.NoError(t, err)
		}()
		time.Sleep(59 * time.Second)
		assert.Equal(t, []string{"a=1", "a=2"}, f.pairs())
		time.Sleep(2 * time.Second)
		assert.Equal(t, []string{"a=2"}, f.pairs())
	})
}
