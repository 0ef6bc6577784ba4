package setting

// KlammDiskTimeoutMs is Klamm's own key for telling a hung disk from a slow one.
var KlammDiskTimeoutMs = extra.millis(Row{Name: "klamm.disk.timeout.ms", Default: "5000", Valid: "100..", Traits: Hidden, Doc: "How long a disk may leave a small write unanswered before it counts as hung, and its broker hands its partitions to others."})
