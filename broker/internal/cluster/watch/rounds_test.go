package watch

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestCallersShareTheRoundThatBeginsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes, asked := make(chan error), 0
		rounds := NewRounds(func(run func()) { go run() }, func() (int, error) {
			asked++
			return asked, <-outcomes
		})
		first := rounds.Join()
		synctest.Wait()
		second := rounds.Join()
		require.NotSame(t, first, second, "the first may have been answered before the call")
		require.Same(t, second, rounds.Join())

		outcomes <- errors.New("no answer")
		outcomes <- nil
		<-second.Answered
		require.Equal(t, 2, second.Answer)
		select {
		case <-first.Answered:
			t.Fatal("a round that failed counts as answered")
		default:
		}

		synctest.Wait()
		third := rounds.Join()
		outcomes <- nil
		<-third.Answered
		require.Equal(t, 3, third.Answer)
	})
}
