// Package console drives the console in Chromium.
//
// It needs chromium on PATH. With -screenshots DIR it saves a picture of every
// page and form, light and dark: empty, with 1,000 topics and groups, and with a
// group falling behind.
package console
