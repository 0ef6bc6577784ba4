// Package monitoring has Prometheus scrape a cluster, and checks the dashboard and the alerts under deploy.
//
// It unpacks Debian's build of Prometheus into the user's cache directory, so it needs apt-get and
// dpkg-deb, and no root. It takes about two minutes, one of which an alert waits before it fires.
// Grafana is not run: the dashboard's queries go straight to Prometheus.
package monitoring
