package seed

import (
	"math"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/internal/textfile"
	"github.com/klamm/klamm/protocol"
)

// File is a seed file, with all that it refers to.
type File struct {
	settings []setting
	topics   []topic
	schemas  []declaredSchema
	users    []user
	acls     []acl
}

// Read returns a file's mistakes, each with its line.
func Read(path string) (*File, error) {
	text, err := textfile.ReadUpTo(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	r := &reader{path: path}
	root, err := r.parse(text)
	if err != nil {
		return nil, err
	}
	top := r.fields(root, "a seed file", "settings", "topics", "schemas", "users", "acls")
	f := &File{settings: r.brokerSettings(top["settings"])}
	for _, node := range r.list(top["schemas"], "schemas") {
		f.schemas = append(f.schemas, r.schema(node))
	}
	declared := map[[2]string]int{}
	once := func(node *yaml.Node, kind, name string) {
		if line, repeated := declared[[2]string{kind, name}]; repeated && name != "" {
			r.fail(node, "the %s %.300q is declared on line %d too", kind, name, line)
		}
		declared[[2]string{kind, name}] = node.Line
	}
	for _, node := range r.list(top["topics"], "topics") {
		t := r.topic(node)
		once(node, "topic", t.name)
		f.topics = append(f.topics, t)
	}
	for _, node := range r.list(top["users"], "users") {
		u := r.user(node)
		once(node, "user", u.name)
		f.users = append(f.users, u)
	}
	for _, node := range r.list(top["acls"], "acls") {
		f.acls = append(f.acls, r.acls(node)...)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return f, nil
}

// beside returns the path that a seed file means, on any system.
func (r *reader) beside(node *yaml.Node, what string) string {
	path := filepath.FromSlash(r.text(node, what))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.path), path)
}

func (r *reader) topic(node *yaml.Node) topic {
	f := r.fields(node, "a topic", "name", "partitions", "replicas", "settings", "records", "keySchema", "keyMessage", "valueSchema", "valueMessage")
	t := topic{
		place:      r.at(node),
		name:       r.required(node, f, "name", "a topic"),
		partitions: int32(r.number(f["partitions"], "partitions", 1, math.MaxInt32)),
		replicas:   int16(r.number(f["replicas"], "replicas", 1, math.MaxInt16)),
		settings:   r.settings(f["settings"]),
		records:    r.records(f["records"]),
		encodings:  r.encodings(f),
	}
	if err := protocol.CheckTopicName(t.name); err != nil && t.name != "" {
		r.fail(f["name"], "%s", *protocol.ErrorMessage(err))
	}
	if protocol.IsInternalTopic(t.name) || t.name == protocol.SchemasTopic {
		r.fail(f["name"], "%s is the broker's own topic", t.name)
	}
	t.partitionsAt, t.replicasAt = t.place, t.place
	if f["partitions"] != nil {
		t.partitionsAt = r.at(f["partitions"])
	}
	if f["replicas"] != nil {
		t.replicasAt = r.at(f["replicas"])
	}
	return t
}

// declares reports whether the file has a schema for a subject.
func (f *File) declares(subject string) bool {
	return slices.ContainsFunc(f.schemas, func(s declaredSchema) bool { return s.subject == subject })
}
