// Package inspect works on a partition's files without a broker. [Dump] prints any of them,
// and changes nothing. [Repair] salvages a damaged log, and keeps the originals.
//
// Like package storage, it is not part of the Go API that Klamm promises.
package inspect
