package budget

// Usage is the state of the memory for requests and replies.
type Usage struct {
	UsedBytes, LimitBytes int64
	// Waiting counts the connections that wait for memory.
	Waiting int
}

// Usage returns the present state.
func (b *Budget) Usage() Usage {
	usage := Usage{UsedBytes: b.Used(), LimitBytes: b.limits.RequestBytes}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for c := range b.pools {
		usage.Waiting += len(b.pools[c].waiters)
	}
	return usage
}
