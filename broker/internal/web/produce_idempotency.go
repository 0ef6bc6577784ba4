package web

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

const (
	idempotencyHeader = "Idempotency-Key"
	keyFormat         = "%d.%d.%d.%d.%x"
	maxKeyLifetime    = time.Hour

	cannotTell = "the broker cannot tell whether an earlier request with it was stored; look in the topic before you send the records under a new key"
)

// idempotencyKey lets a request be repeated without its records being stored twice. It names one epoch of an idempotent
// producer, so it is the partitions' logs that recognise a retry: through any broker, and after a restart.
//
// The digest only keeps honest clients from mistakes. Whoever may write to a topic can name any producer over Kafka's protocol too.
type idempotencyKey struct {
	producer protocol.Producer
	issuedMs int64
	// keyless is the partition for records without a key, which a retry must not choose anew.
	keyless int32
	digest  string
}

func (k idempotencyKey) String() string {
	return fmt.Sprintf(keyFormat, k.producer.ID, k.producer.Epoch, k.issuedMs, k.keyless, k.digest)
}

// idempotencyKey reads the request's key, if it has one.
func (v *visit) idempotencyKey() (key idempotencyKey, given bool, err error) {
	values := v.request.Header.Values(idempotencyHeader)
	if len(values) == 0 {
		return key, false, nil
	}
	text := strings.Trim(values[0], `"`)
	_, err = fmt.Sscanf(text, keyFormat, &key.producer.ID, &key.producer.Epoch, &key.issuedMs, &key.keyless, &key.digest)
	if err != nil || len(values) > 1 || key.String() != text {
		return key, true, errorf(http.StatusBadRequest,
			`the %s is not one of the broker's; send the same body with "dryRun": true and no key, and use the idempotencyKey of that answer`, idempotencyHeader)
	}
	return key, true, nil
}

// keyLifetime ends well before a log may forget the key's producer.
func (v *visit) keyLifetime() time.Duration {
	return min(maxKeyLifetime, setting.ProducerIDExpirationMs.Get(v.node.Settings())/2)
}

func (v *visit) issueKey(keyless int32, topic *metadata.Topic, records []*kgo.Record) (key idempotencyKey, err error) {
	key = idempotencyKey{issuedMs: time.Now().UnixMilli(), keyless: keyless}
	key.producer, err = v.server.lentProducers.lend(v.session.Principal, v.keyLifetime(), v.newProducer)
	key.digest = key.digestOf(v.session.Principal, topic, records)
	return key, err
}

func (v *visit) checkKey(key idempotencyKey, topic *metadata.Topic, records []*kgo.Record) error {
	if key.digest != key.digestOf(v.session.Principal, topic, records) {
		return errorf(http.StatusConflict, "the %s was issued for other records or another user, or the topic or a schema has changed since, so %s", idempotencyHeader, cannotTell)
	}
	if time.Since(time.UnixMilli(key.issuedMs)) > v.keyLifetime() {
		return errorf(http.StatusConflict, "the %s has expired, so %s", idempotencyHeader, cannotTell)
	}
	return nil
}

// digestOf covers all that must stay the same. A log compares no bytes, so it would drop
// other records as a retry, and would store a retry that went to another partition.
func (k idempotencyKey) digestOf(principal string, topic *metadata.Topic, records []*kgo.Record) string {
	k.digest = ""
	data := fmt.Appendf(nil, "%s %q %s ", k, principal, topic.ID)
	for _, record := range records {
		data = kbin.AppendVarint(kbin.AppendVarint(data, record.Partition), int32(len(record.Headers)))
		data = kbin.AppendVarintBytes(kbin.AppendVarintBytes(data, record.Key), record.Value)
		for _, header := range record.Headers {
			data = kbin.AppendVarintBytes(kbin.AppendVarintString(data, header.Key), header.Value)
		}
	}
	sum := sha256.Sum256(data)
	return string(sum[:12])
}
