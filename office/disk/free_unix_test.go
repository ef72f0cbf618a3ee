//go:build linux || darwin || freebsd

package disk

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADiskThatRunsOutOfInodesIsFull(t *testing.T) {
	const free = 100 << 30
	assert.Less(t, usable(free, 4000, 6_000_000), uint64(DefaultFloor))
	assert.EqualValues(t, free, usable(free, 5_000_000, 6_000_000))
	assert.EqualValues(t, free, usable(free, 0, 0), "a disk that counts none")
	assert.EqualValues(t, free, usable(free, 1000, 1000), "a disk that makes its counts up")
}
