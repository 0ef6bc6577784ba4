package api

import (
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/server/entrycount"
)

const (
	// maxRequestEntries bounds the entries of all of a request's lists together.
	maxRequestEntries = 200_000
	// uncountedBytes is a request too small to be worth counting, whatever it claims.
	uncountedBytes = 4 << 10
)

// produceRequests are decoded into again, since their handler keeps none of their lists.
var produceRequests = sync.Pool{New: func() any { return new(kmsg.ProduceRequest) }}

func newRequest(r *row) kmsg.Request {
	switch {
	case r.key == kmsg.Produce:
		return produceRequests.Get().(kmsg.Request)
	case r.private != nil:
		return r.private.request()
	}
	return r.key.Request()
}

// recycle takes back a request whose handler has returned.
func recycle(request kmsg.Request) {
	if produce, ok := request.(*kmsg.ProduceRequest); ok {
		clear(produce.Topics) // which point into the frame
		*produce = kmsg.ProduceRequest{Topics: produce.Topics}
		produceRequests.Put(produce)
	}
}

// decode reads what follows a request's header. Byte slices in the result alias body.
// admit is told of a request that is large enough to be counted, before anything is allocated.
func decode(r *row, version int16, body []byte, admit func(entrycount.Counts) error) (kmsg.Request, error) {
	request := newRequest(r)
	request.SetVersion(version)
	if r.private != nil {
		return request, request.ReadFrom(body)
	}
	if request.IsFlexible() {
		body = skipTags(body)
	}
	// kmsg allocates for a list before it reads it, far more than the bytes that claim it.
	if len(body) > uncountedBytes {
		counts, err := entrycount.Check(r.key, version, body, maxRequestEntries)
		if err == nil {
			err = admit(counts)
		}
		if err != nil {
			return nil, err
		}
	}
	if request.ReadFrom(body) != nil {
		return nil, errors.New("it ends before its fields do")
	}
	return request, nil
}

// skipTags allocates only if there are any, which no client sends.
func skipTags(data []byte) []byte {
	if len(data) > 0 && data[0] == 0 {
		return data[1:]
	}
	reader := kbin.Reader{Src: data}
	kmsg.SkipTags(&reader)
	return reader.Src
}
