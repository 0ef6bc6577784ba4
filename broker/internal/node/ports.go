package node

// freePort is called only from Start, since a restart names its ports.
func (p *Process) freePort() int {
	port, socket := reservePort()
	if socket != nil {
		p.reserved = append(p.reserved, socket)
	}
	return port
}

func (p *Process) releasePorts() {
	for _, socket := range p.reserved {
		_ = socket.Close() // fails only if an earlier Close has done it
	}
}
