package web

import (
	"fmt"
	"math"
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/klamm/klamm/protocol"
)

func init() {
	enter("GET /api/v1/topics/{topic}/partitions/{partition}/records/{offset}", (*visit).wholeRecord)
	enter("GET /api/v1/topics/{topic}/partitions/{partition}/records/{offset}/key", (*visit).downloadKey)
	enter("GET /api/v1/topics/{topic}/partitions/{partition}/records/{offset}/value", (*visit).downloadValue)
}

const (
	// maxWholeRecordBytes bounds a record that is answered as JSON, which takes several times its size.
	maxWholeRecordBytes = 32 << 20
	// downloadChunkBytes is how much a client must take within each writeTimeout.
	downloadChunkBytes = 256 << 10
)

// foundRecord is valid only during the call that it is passed to.
type foundRecord struct {
	*protocol.Record
	partition int32
	batch     protocol.Batch
	outcome   txnOutcome
}

// eachAt passes on the records at some rising offsets of a partition, and fails if one is missing.
func (r *reading) eachAt(partition int32, offsets []int64, use func(foundRecord) error) error {
	start, end, err := r.bounds(partition)
	if err != nil {
		return err
	}
	missing := func(offset int64, why string) error {
		return errorf(http.StatusNotFound, "%s-%d has no record at offset %d: %s", r.lens.topic, partition, offset, why)
	}
	if offsets[0] < start {
		return missing(offsets[0], fmt.Sprint("it has been deleted, and the log now starts at ", start))
	}
	if last := offsets[len(offsets)-1]; last >= end {
		return missing(last, fmt.Sprint("the next record will get offset ", end))
	}
	for len(offsets) > 0 {
		f, err := r.fetchAt(partition, offsets[0], fetchOptions{})
		if err != nil {
			return err
		}
		err = r.eachIn(f, offsets[0], offsets[len(offsets)-1]+1, func(found foundRecord) error {
			if found.Offset != offsets[0] {
				return nil
			}
			offsets = offsets[1:]
			return use(found)
		})
		if err != nil {
			return err
		}
		if len(offsets) > 0 && offsets[0] < f.end {
			return missing(offsets[0], "it has been compacted away, or the offset is that of a transaction's marker")
		}
	}
	return nil
}

// eachIn passes on the fetched records from one offset up to another, with their outcomes.
func (r *reading) eachIn(f fetched, from, to int64, use func(foundRecord) error) error {
	results, err := r.outcomesOf(f, to)
	if err != nil {
		return err
	}
	var useErr error
	err = f.walk(from, to, func(batch protocol.Batch, record *protocol.Record) bool {
		useErr = use(foundRecord{record, f.partition, batch, results[batch.BaseOffset()]})
		return useErr == nil
	})
	if useErr != nil {
		return useErr
	}
	return err
}

// withRecord passes on the record that the request's path names.
func (v *visit) withRecord(use func(*reading, foundRecord) error) error {
	r, err := v.openTopic(v.query())
	if err != nil {
		return err
	}
	partition, offset, ok := parsePosition(v.request.PathValue("partition"), v.request.PathValue("offset"))
	if !ok {
		return errorf(http.StatusBadRequest, "the partition and the offset must be whole numbers from 0 on")
	}
	return r.eachAt(partition, []int64{offset}, func(found foundRecord) error { return use(r, found) })
}

func (v *visit) wholeRecord() (any, error) {
	var view *recordView
	err := v.withRecord(func(r *reading, found foundRecord) error {
		size := storedBytes(found.Record)
		if size > maxWholeRecordBytes {
			return errorf(http.StatusRequestEntityTooLarge, "the record has %d bytes, and only %d are given as JSON; download its key and its value", size, maxWholeRecordBytes)
		}
		work := &connOf(v.request).work
		work.Set(max(work.Bytes(), 2*fetchedCopies*size)) // hex doubles it
		view = viewRecord(found.partition, found.batch, found.outcome, r.decodeApart(found.Record), math.MaxInt)
		view.addHeaders(found.Headers, math.MaxInt)
		return nil
	})
	return view, err
}

// decodeApart keeps the stored bytes also of __consumer_offsets, where a page has JSON in their place.
func (r *reading) decodeApart(record *protocol.Record) *decodedRecord {
	d := r.decodeRecord(r, r.newDecoder(), record)
	if !slices.Equal(d.Key, record.Key) {
		d.decodedKey.JSON = d.Key
	}
	if !slices.Equal(d.Value, record.Value) {
		d.decodedValue.JSON = d.Value
	}
	d.Record = *record
	return d
}

func (v *visit) downloadKey() (any, error) {
	return nil, v.withRecord(func(r *reading, found foundRecord) error { return r.download(found, "key", found.Key) })
}

func (v *visit) downloadValue() (any, error) {
	return nil, v.withRecord(func(r *reading, found foundRecord) error { return r.download(found, "value", found.Value) })
}

func (r *reading) download(found foundRecord, part string, data []byte) error {
	if data == nil {
		return errorf(http.StatusNotFound, "the record's %s is null", part)
	}
	r.beginDownload(fmt.Sprintf("%s-%d-%d.%s", r.lens.topic, found.partition, found.Offset, part))
	r.response.Header().Set("Content-Length", strconv.Itoa(len(data)))
	for chunk := range slices.Chunk(data, downloadChunkBytes) {
		extendWriteDeadline(r.response)
		if _, err := r.response.Write(chunk); err != nil {
			break // the client has gone
		}
	}
	return nil
}

// beginDownload has a browser save the answer, and never show or run it.
func (v *visit) beginDownload(name string) {
	work := &connOf(v.request).work
	work.SetLasting(work.Bytes())
	v.response.Header().Set("Content-Type", "application/octet-stream")
	v.response.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
