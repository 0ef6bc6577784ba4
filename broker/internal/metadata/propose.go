package metadata

// Propose returns the encoding of records that are to be committed after the image,
// and their effect. The new image keeps the index, which only Raft can give. Encodings
// that follow from one another may be joined into one entry.
//
// Whatever goes into the metadata log passes through here. A committed entry that does
// not decode or apply would stop every node at every start, so both are tried first.
// A record in a form that the cluster's version has not reached is refused.
func (m *Image) Propose(records []Record) ([]byte, Change, error) {
	entry := Encode(records)
	records, err := Decode(entry)
	if err != nil {
		return nil, Change{}, err
	}
	change, err := m.Apply(m.index, records)
	if err != nil {
		return nil, Change{}, err
	}
	for _, record := range records {
		if err := checkForm(record, change.New.ClusterVersion()); err != nil {
			return nil, Change{}, err
		}
	}
	return entry, change, nil
}
