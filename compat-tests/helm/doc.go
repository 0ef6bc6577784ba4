// Package helm lints and validates the Helm chart, and runs the pods that it renders as processes.
// It needs micromamba and Python, and for the pods root, iproute2 and util-linux. No Kubernetes takes part.
package helm
