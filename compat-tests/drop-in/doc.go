// Package dropin starts the image as compose files and Testcontainers do. It
// builds the real Dockerfile with buildah, and gives each container a network
// namespace on a bridge, with ports published through a relay. It needs root,
// and Debian's buildah, mmdebstrap and iproute2.
package dropin
