package signin

// StopHashing takes every slot for hashing, as guesses that never end would.
func (d *Door) StopHashing() {
	for range mostHashing {
		d.hashing <- struct{}{}
	}
}
