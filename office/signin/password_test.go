package signin_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/signin"
)

func TestOnlySoManyStrangersWaitToHaveAPasswordChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		door := officetest.New(t, officetest.Options{}).Office.SignIn
		door.StopHashing()
		guess := func(n int) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := door.ByPassword(ctx, signin.Attempt{Email: fmt.Sprint(n, "@example.com"), Address: fmt.Sprint(n)})
			return err
		}
		for n := range 32 {
			go func() { assert.ErrorIs(t, guess(n), context.DeadlineExceeded) }()
		}
		synctest.Wait()
		for range 30 {
			assert.True(t, fault.Is(guess(32), fault.Unavailable))
		}
		time.Sleep(2 * time.Second)
		assert.ErrorIs(t, guess(32), context.DeadlineExceeded, "there is room again, and being turned away used up no allowance")
	})
}
