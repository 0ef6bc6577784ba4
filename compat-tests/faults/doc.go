// Package faults kills, pauses, partitions and cuts the power of real brokers
// under every kind of client, and checks that nothing acknowledged is lost.
//
//	compat-tests/run faults 6m 7           # one run of six minutes, with seed 7
//	compat-tests/run faults -run Planted   # the same checks must catch the planted bugs
//	compat-tests/run faults                # 45 seconds with seed 1, and the planted bugs
//
// Odd seeds have three brokers, and even ones five. A run needs Linux, ip and nft,
// and root or user namespaces. It lives in namespaces of its own, so any number
// may go side by side. One that fails keeps its history, its timeline of faults
// and the brokers' logs and data, and says where; with KLAMM_FAULTS_KEEP=1 so does
// one that passes. KLAMM_FAULTS_ONLY=cut,pause narrows the faults. See
// docs/reliability.md.
package faults
