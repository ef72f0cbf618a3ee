package web_test

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
)

func TestABrowserThatFloodsIsToldWhenToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := visitAs(t, officetest.New(t, officetest.Options{}), officetest.Viewer)
		for range 500 {
			v.get("/account")
		}
		w := v.get("/account")
		assert.Equal(t, []any{http.StatusTooManyRequests, "1"}, []any{w.Code, w.Header().Get("Retry-After")})
	})
}
