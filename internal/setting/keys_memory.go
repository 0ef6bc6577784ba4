package setting

// The keys that bound the memory of what clients leave behind.
var (
	KlammMaxOffsetBytes          = extra.long(Row{Name: "klamm.max.offset.bytes", Default: "4294967296", Valid: "1..", Traits: Hidden, Doc: "Memory that one broker's committed offsets hold before it refuses commits that add to it. Unset, it is at most a sixteenth of the memory limit."})
	KlammMaxProducerBytes        = extra.long(Row{Name: "klamm.max.producer.bytes", Default: "4294967296", Valid: "1..", Traits: Hidden, Doc: "Memory that one broker's partitions hold about their producers before they refuse new ones. Unset, it is at most a sixteenth of the memory limit."})
	KlammMaxTransactionalIDBytes = extra.long(Row{Name: "klamm.max.transactional.id.bytes", Default: "4294967296", Valid: "1..", Traits: Hidden, Doc: "Memory that one broker's transactional ids hold before it refuses new ones. Unset, it is at most a sixteenth of the memory limit."})
	KlammMaxSchemaBytes          = extra.long(Row{Name: "klamm.max.schema.bytes", Default: "4294967296", Valid: "1..", Traits: Hidden, Doc: "Memory that the registry's schemas hold before it refuses new ones. Unset, it is at most a sixteenth of the memory limit."})
)
