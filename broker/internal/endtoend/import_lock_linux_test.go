package endtoend

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestRunningKafkaIsRefusedButAKilledOnesLockFileIsNot(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	lock, err := os.Create(k.path(".lock"))
	require.NoError(t, err)
	// Unlike Java's kind of lock, this one also shows within its own process.
	require.NoError(t, unix.FcntlFlock(lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	_, err = k.run()
	assert.ErrorContains(t, err, "a Kafka is running")

	require.NoError(t, lock.Close())
	_, err = k.run()
	assert.NoError(t, err)
}
