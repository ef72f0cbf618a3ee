package ledger

// Anchored returns how many entries the newest anchor vouches for. It reads and
// verifies nothing.
func (l *Ledger) Anchored() uint64 {
	l.anchors.mu.Lock()
	defer l.anchors.mu.Unlock()
	if l.anchors.latest == nil {
		return 0
	}
	return l.anchors.latest.size
}
