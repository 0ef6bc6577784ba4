package protocol

import "github.com/twmb/franz-go/pkg/kmsg"

// httpAddressTag is a tagged field of DescribeCluster that is Klamm's own. Empty in a request, it
// asks where the broker serves HTTP. Kafka passes over it, and Klamm sends it to nobody who did not ask.
const httpAddressTag = 32001

// SetHTTPAddress adds the field. In a response, an empty address means that HTTP is off.
func SetHTTPAddress(tags *kmsg.Tags, address string) { tags.Set(httpAddressTag, []byte(address)) }

// HTTPAddress returns the field, and whether there is one.
func HTTPAddress(tags *kmsg.Tags) (address string, found bool) {
	tags.Each(func(tag uint32, field []byte) {
		if tag == httpAddressTag {
			address, found = string(field), true
		}
	})
	return address, found
}
