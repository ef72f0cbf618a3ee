package clock_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/clock"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.True(t, clock.Sleep(ctx, time.Second))
		assert.Equal(t, time.Second, time.Since(start))
		assert.False(t, clock.Sleep(ctx, time.Hour))
		assert.Equal(t, time.Minute, time.Since(start))
		assert.False(t, clock.Sleep(ctx, 0))
	})
}
