package budget

import (
	"fmt"

	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/session"
)

// SpentThisMonth returns what the whole office was charged in its current
// calendar month.
func SpentThisMonth(v *session.View) (sum money.USD) {
	year, month, today := v.Now().In(v.Policy.Office.Location).Date()
	for day := 1; day <= today; day++ {
		sum += money.USD(spend.Get(v, Holder{Level: Office}.key(fmt.Sprintf("%04d-%02d-%02d", year, month, day))))
	}
	return sum
}
