// Package dropin starts the image as compose files and Testcontainers do. It
// builds the real Dockerfile with buildah, and gives each container a network
// namespace on a bridge, with ports published through a relay. That needs root,
// and Debian's buildah, mmdebstrap and iproute2. The other ways in need only Go
// and git: go install, an importing module, and klamm fault. The release needs Python,
// npm and Maven, and the tests that give the same variables to Kafka need Java and Maven.
package dropin
