// Package registry runs four clients against the schema registry, and holds its Avro verdicts against Apache Avro's.
//
//	compat-tests/run registry [-short] [-run Clients|Admin|Avro] [-seed N]
//
// Each client writes records in every way that it can, and every client reads
// them all: once with no login and once with one, writing through one of the
// registry's ports and reading through the other. On their way the records pass
// topics with klamm.schema.validation=full. A client in another language is
// a small program that takes its job as JSON.
//
// Seeded random pairs of Avro schemas must be stored as Java prints them, and get
// the verdict of its SchemaCompatibility both ways. There are 10,000 pairs, or 1,000 with -short.
package registry
