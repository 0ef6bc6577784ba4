package protobuf

// MessageName returns the full name of the message that indexes lead to, or nothing.
func (p *parsed) MessageName(indexes []int) string {
	message, err := p.message(indexes)
	if err != nil {
		return ""
	}
	return string(message.FullName())
}
