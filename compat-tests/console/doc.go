// Package console drives the console in Chromium.
//
// It needs chromium on PATH. With -screenshots DIR it saves a picture of every
// page: empty, with 1,000 topics, and with a group falling behind.
package console
