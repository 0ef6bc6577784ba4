// Package packages installs the wheel, the npm tarballs, the jars and the .deb as a user does, and runs examples/ with them.
// It builds them from a clone of the last commit, and uses them outside the checkout with no Go
// on the path. It needs Linux, Python, Node.js, Maven and dpkg, and root to make the .deb's user
// in a scratch directory. With -bench . it also measures the time from a start to the first record.
package packages
