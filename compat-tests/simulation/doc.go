// Package simulation runs whole clusters under faults in simulated time, a process for each seed.
//
//	compat-tests/run simulation 30m 1-48       # a simulated day: half an hour with each of 48 seeds
//	compat-tests/run simulation 30m 7          # one seed again
//	compat-tests/run simulation -run Planted   # the same checks must catch the planted bugs
//	compat-tests/run simulation                # ten minutes with seeds 1 to 4, and the planted bugs
//
// It needs only Go. As many seeds run at once as -parallel says. One that fails prints the
// command to replay it, and where it has kept its history, its timeline of faults and the
// brokers' logs and data; with KLAMM_FAULTS_KEEP=1 one that passes keeps them too.
// KLAMM_FAULTS_ONLY=cut,pause narrows the faults. See docs/reliability.md.
package simulation
