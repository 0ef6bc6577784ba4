// Package simulation runs whole clusters under faults in simulated time, a process for each seed.
//
//	compat-tests/run simulation 20m 1-72       # a simulated day: 20 minutes with each of 72 seeds
//	compat-tests/run simulation 20m 7          # one seed again
//	compat-tests/run simulation -run Planted   # the same checks must catch the planted bugs
//	compat-tests/run simulation                # ten minutes with seeds 1 to 4, and the planted bugs
//
// It needs only Go. Seeds 3, 7, 11 and so on add a cluster that mirrors the first.
// As many seeds run at once as -parallel says. One that fails prints the
// command to replay it, and where it has kept its history, its timeline of faults and the
// brokers' logs and data; with KLAMM_FAULTS_KEEP=1 one that passes keeps them too.
// KLAMM_FAULTS_ONLY=cut,pause narrows the faults. See docs/reliability.md.
package simulation
