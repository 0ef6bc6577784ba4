// Package manual runs the shell commands of the README and the getting-started pages, as they are written.
// Each page runs in a network namespace of its own, so the default ports are free. It needs Linux,
// root, iproute2, curl, jq and Python with venv. docs/contributing.md says how a page marks its code blocks.
package manual
