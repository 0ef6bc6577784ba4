package bench

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/klamm/klamm/"

// goRuntime stands for the locks of Go's scheduler, allocator, channels and pools.
const goRuntime = "Go's runtime"

// recordMutexProfile returns the text of a broker's mutex profile for the next seconds.
func recordMutexProfile(httpAddress string, seconds int) (string, error) {
	response, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/mutex?debug=1&seconds=%d", httpAddress, seconds))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the mutex profile: %s: %s", response.Status, text)
	}
	return string(text), err
}

// waitsByHolder counts a profile's waits by the function that held the lock. A sample is a
// line "CYCLES COUNT @ ADDRESSES", and a line "# ADDRESS FUNCTION+OFFSET FILE" for each frame.
func waitsByHolder(t *testing.T, profile string) map[string]int {
	_, samples, found := strings.Cut(profile, "sampling period=1\n")
	require.True(t, found, "the profile does not record every wait: %.200s", profile)
	waits := map[string]int{}
	var count int
	var stack []string
	endSample := func() {
		if count > 0 {
			waits[holderOf(stack)] += count
		}
		count, stack = 0, nil
	}
	for line := range strings.Lines(samples) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 3 && fields[0] == "#":
			function, _, _ := strings.Cut(fields[2], "+0x")
			stack = append(stack, function)
		case len(fields) >= 3 && fields[2] == "@":
			endSample()
			var err error
			count, err = strconv.Atoi(fields[1])
			require.NoError(t, err)
		}
	}
	endSample()
	return waits
}

// holderOf blames a lock in a library, such as a context's, on the function of Klamm's that called it.
func holderOf(stack []string) string {
	at := slices.IndexFunc(stack, func(function string) bool { return strings.HasPrefix(function, modulePath) })
	if at < 0 || strings.HasPrefix(stack[0], "runtime.") || slices.Contains(stack[:at], "sync.(*Pool).pinSlow") {
		return goRuntime
	}
	return strings.TrimPrefix(strings.TrimPrefix(stack[at], modulePath), "broker/internal/")
}

func TestContentionIsBlamedOnTheHolder(t *testing.T) {
	const profile = "--- mutex:\ncycles/second=1\nsampling period=1\n" +
		"900 3 @ 0x1 0x2\n#\t0x1\tsync.(*Mutex).Unlock+0x7\tmutex.go:1\n#\t0x2\t" + modulePath + "broker/internal/fetch.(*Sessions).keep+0x1\ta.go:1\n\n" +
		"50 2 @ 0x3 0x2\n#\t0x3\truntime.unlock+0x7\tlock.go:1\n#\t0x2\t" + modulePath + "storage.(*Log).write+0x1\tb.go:1\n\n"
	require.Equal(t, map[string]int{"fetch.(*Sessions).keep": 3, goRuntime: 2}, waitsByHolder(t, profile))
	require.Empty(t, ownerOf("fetch.(*Sessions).keep", true))
	require.Empty(t, ownerOf("storage/internal/journal.(*Journal).Request", false))
}
