// Package console drives the console in Chromium.
//
// It needs chromium on PATH. A test fails on any error in the browser's console, and on a
// page that is wider than its window. With -screenshots DIR it saves pictures of every page
// and form: light and dark, wide and at 390 px.
//
// cluster_test.go starts brokers, traffic and faults, browser_test.go works the page, and
// screenshots_test.go pictures it. The other files each test one area.
package console
