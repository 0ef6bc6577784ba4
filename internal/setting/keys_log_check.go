package setting

// The keys of the background check for damage.
var (
	KlammLogCheckBytesPerSecond = extra.long(Row{Name: "klamm.log.check.bytes.per.second", Default: "2097152", Valid: "0..", Traits: Hidden, Doc: "How fast a broker reads its logs in the background to look for damage. 0 turns that off."})
	KlammLogCheckIntervalMs     = extra.millis(Row{Name: "klamm.log.check.interval.ms", Default: "3600000", Valid: "1..", Traits: Hidden, Doc: "The pause before each pass of that check, the first one too."})
)
