package registry

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// franzGoClient brings its own encodings, since package sr has only the API and the prefix.
type franzGoClient struct {
	*sr.Client
	prefix sr.ConfluentHeader
	files  *protoregistry.Files
}

func franzGo(t *testing.T, j job) (results []record) {
	encoded, err := os.ReadFile(j.Descriptors)
	require.NoError(t, err)
	var set descriptorpb.FileDescriptorSet
	require.NoError(t, proto.Unmarshal(encoded, &set))
	c := &franzGoClient{Client: j.client(t)}
	c.files, err = protodesc.NewFiles(&set)
	require.NoError(t, err)
	for _, r := range j.Records {
		if j.Write {
			r.Header, r.Payload, err = c.write(t.Context(), r)
		} else {
			r.Value, err = c.read(t.Context(), r)
		}
		if err != nil {
			r.Error = err.Error()
		}
		results = append(results, r)
	}
	return results
}

func (c *franzGoClient) write(ctx context.Context, r record) (header, payload []byte, err error) {
	var found sr.SubjectSchema
	switch subject := r.Topic + "-value"; r.Way {
	case "latest":
		found, err = c.SchemaByVersion(ctx, subject, -1)
	case "look-up":
		found, err = c.LookupSchema(sr.WithParams(ctx, sr.Normalize), subject, r.Schema)
	case "normalize":
		found, err = c.CreateSchema(sr.WithParams(ctx, sr.Normalize), subject, r.Schema)
	default:
		found, err = c.CreateSchema(ctx, subject, r.Schema)
	}
	if err != nil {
		return nil, nil, err
	}
	body, index, err := c.encode(r)
	if err != nil {
		return nil, nil, err
	}
	if r.Way == "header" {
		header, err = c.prefix.AppendEncodeGUID(nil, found.GUID, index)
		return header, body, err
	}
	payload, err = c.prefix.AppendEncode(nil, found.ID, index)
	return nil, append(payload, body...), err
}

// avroOrder is order.avsc, whose encoding is that of its fields in turn.
type avroOrder struct {
	ID       string `json:"id"`
	Quantity int32  `json:"quantity"`
	Address  struct {
		City string `json:"city"`
	} `json:"address"`
}

func (c *franzGoClient) encode(r record) (body []byte, index []int, err error) {
	switch r.Schema.Type {
	case sr.TypeJSON:
		return r.Value, nil, nil
	case sr.TypeAvro:
		var o avroOrder
		err = json.Unmarshal(r.Value, &o)
		return kbin.AppendVarintString(binary.AppendVarint(kbin.AppendVarintString(nil, o.ID), int64(o.Quantity)), o.Address.City), nil, err
	}
	descriptor, err := c.files.FindDescriptorByName(protoreflect.FullName(r.Message))
	if err != nil {
		return nil, nil, err
	}
	message := dynamicpb.NewMessage(descriptor.(protoreflect.MessageDescriptor))
	if err := protojson.Unmarshal(r.Value, message); err != nil {
		return nil, nil, err
	}
	body, err = proto.Marshal(message)
	return body, []int{descriptor.Index()}, err
}

// read goes by the type that the registry names, and for Protobuf by the descriptor that it serves.
func (c *franzGoClient) read(ctx context.Context, r record) ([]byte, error) {
	id, guid, rest, err := c.prefix.DecodeIDOrGUID(append(r.Header[:len(r.Header):len(r.Header)], r.Payload...))
	if err != nil {
		return nil, err
	}
	var found sr.SubjectSchema
	if ctx = sr.WithParams(ctx, sr.Format("serialized")); guid != "" {
		found, err = c.SchemaByGUID(ctx, guid)
	} else {
		found.Schema, err = c.SchemaByID(ctx, id)
	}
	switch {
	case err != nil:
		return nil, err
	case found.Type == sr.TypeJSON:
		return rest, nil
	case found.Type == sr.TypeProtobuf:
		return c.decodeProtobuf(found.Schema.Schema, rest)
	}
	var o avroOrder
	body := kbin.Reader{Src: rest}
	o.ID, o.Quantity, o.Address.City = body.VarintString(), body.Varint(), body.VarintString()
	value, err := json.Marshal(o)
	return value, errors.Join(err, body.Complete())
}

func (c *franzGoClient) decodeProtobuf(serialized string, rest []byte) ([]byte, error) {
	var described descriptorpb.FileDescriptorProto
	encoded, err := base64.StdEncoding.DecodeString(serialized)
	if err := errors.Join(err, proto.Unmarshal(encoded, &described)); err != nil {
		return nil, err
	}
	file, err := protodesc.NewFile(&described, c.files)
	if err != nil {
		return nil, err
	}
	index, body, err := c.prefix.DecodeIndex(rest, 1)
	if err != nil {
		return nil, err
	}
	if index[0] >= file.Messages().Len() {
		return nil, fmt.Errorf("the schema has no message %d", index[0])
	}
	message := dynamicpb.NewMessage(file.Messages().Get(index[0]))
	if err := proto.Unmarshal(body, message); err != nil {
		return nil, err
	}
	return protojson.Marshal(message)
}
