package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Importing net/http/pprof would publish the profiles on http.DefaultServeMux
// of every program that embeds a broker, whether it asked for them or not.
func init() { enter("GET /debug/pprof/{name...}", (*visit).profile) }

const maxProfileSeconds = 300

func (v *visit) profile() (any, error) {
	if !v.server.options.Pprof {
		return nil, errorf(http.StatusNotFound, "profiles are off; start the broker with --pprof")
	}
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return nil, err
	}
	name, q := v.request.PathValue("name"), v.query()
	seconds, debug := q.integer("seconds", 0, 1, maxProfileSeconds), q.integer("debug", 0, 0, 2)
	switch {
	case q.err != nil:
		return nil, q.err
	case name == "":
		names := []string{"profile", "trace"}
		for _, profile := range pprof.Profiles() {
			names = append(names, profile.Name())
		}
		writeText(v.response, http.StatusOK, strings.Join(names, "\n"))
		return nil, nil
	case name == "profile":
		return nil, v.recordFor(cmp.Or(seconds, 30), pprof.StartCPUProfile, pprof.StopCPUProfile)
	case name == "trace":
		return nil, v.recordFor(cmp.Or(seconds, 1), trace.Start, trace.Stop)
	case name == "mutex" && seconds != 0:
		return nil, v.recordFor(seconds, startMutexProfile, func() { stopMutexProfile(v.response, int(debug)) })
	case pprof.Lookup(name) == nil:
		return nil, errorf(http.StatusNotFound, "there is no profile %.100q", name)
	case seconds != 0:
		return nil, errorf(http.StatusBadRequest, "only profile, trace and mutex take seconds; compare two %s profiles with go tool pprof -base", name)
	}
	_ = pprof.Lookup(name).WriteTo(v.response, int(debug)) // the client has gone
	return nil, nil
}

func (v *visit) recordFor(seconds int64, start func(io.Writer) error, stop func()) error {
	duration := time.Duration(seconds) * time.Second
	_ = http.NewResponseController(v.response).SetWriteDeadline(time.Now().Add(duration + writeTimeout)) // the write reports a closed connection
	v.response.Header().Set("Content-Type", "application/octet-stream")
	if err := start(v.response); err != nil {
		return errorf(http.StatusConflict, "%v", err)
	}
	defer stop()
	select {
	case <-time.After(duration):
	case <-v.Done():
	}
	return nil
}

// startMutexProfile has the runtime record every wait for a lock, which is too costly to leave on.
func startMutexProfile(io.Writer) error {
	if earlier := runtime.SetMutexProfileFraction(1); earlier != 0 {
		runtime.SetMutexProfileFraction(earlier)
		return errors.New("the mutex profile is being recorded already")
	}
	return nil
}

// stopMutexProfile writes the waits of every recording so far, since the runtime cannot forget them.
func stopMutexProfile(w io.Writer, debug int) {
	_ = pprof.Lookup("mutex").WriteTo(w, debug) // the client has gone
	runtime.SetMutexProfileFraction(0)
}
