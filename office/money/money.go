// Package money counts US dollars exactly, in millionths.
//
// Amounts are read and written as plain numbers of dollars, and never pass
// through floating point on the way.
package money

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// USD is an amount in micro-dollars.
type USD int64

// Units of money.
const (
	Cent   USD = 10_000
	Dollar USD = 100 * Cent
	// Max is the largest amount that [Parse] accepts, of either sign. Thousands
	// of such amounts can be added without overflow.
	Max USD = 1_000_000_000 * Dollar
)

// number also bounds the digits and the exponent, and with them the work of parsing.
var number = regexp.MustCompile(`^[+-]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][+-]?\d{1,2})?$`)

var (
	errSyntax    = errors.New("must be a number of dollars, such as 5 or 0.25, with no thousands separator")
	errPrecision = errors.New("must have at most six decimal places")
	errRange     = errors.New("must be at most a billion dollars")
)

// Parse reads a decimal number of dollars, such as "5", "$0.25" or "1e-3".
// It refuses an amount that it would have to round.
func Parse(s string) (USD, error) {
	s = strings.TrimSpace(s)
	if rest, ok := strings.CutPrefix(s, "-$"); ok {
		s = "-" + rest
	}
	s = strings.TrimPrefix(s, "$")
	if !number.MatchString(s) {
		return 0, errSyntax
	}
	exact, ok := new(big.Rat).SetString(s)
	if !ok {
		return 0, errSyntax
	}
	exact.Mul(exact, big.NewRat(int64(Dollar), 1))
	switch {
	case !exact.IsInt():
		return 0, errPrecision
	case exact.Num().CmpAbs(big.NewInt(int64(Max))) > 0:
		return 0, errRange
	}
	return USD(exact.Num().Int64()), nil
}

// Number returns the amount as a decimal number of dollars, such as "1.25" or "5".
func (u USD) Number() string { return string(u.append(nil, "", 0)) }

// String returns the amount for people: "$1.25", "$5.00" or "$0.000125".
func (u USD) String() string { return string(u.append(nil, "$", 2)) }

// append writes the amount with its unit and at least the given decimal places.
func (u USD) append(b []byte, unit string, places int) []byte {
	size := uint64(u)
	if u < 0 {
		b, size = append(b, '-'), -size
	}
	b = strconv.AppendUint(append(b, unit...), size/uint64(Dollar), 10)
	rest := size % uint64(Dollar)
	if rest > 0 || places > 0 {
		b = append(b, '.')
	}
	for digit := uint64(Dollar) / 10; rest > 0 || places > 0; digit, places = digit/10, places-1 {
		b = append(b, byte('0'+rest/digit))
		rest %= digit
	}
	return b
}

// JSONType names the JSON Schema type of the amount's encoding.
func (USD) JSONType() string { return "number" }

// MarshalJSON writes a number of dollars.
func (u USD) MarshalJSON() ([]byte, error) { return u.append(make([]byte, 0, 24), "", 0), nil }

// UnmarshalJSON reads a number of dollars. Null reads as zero.
func (u *USD) UnmarshalJSON(data []byte) (err error) {
	if string(data) == "null" {
		*u = 0
		return nil
	}
	*u, err = Parse(string(data))
	return err
}

// MarshalYAML writes a number of dollars.
func (u USD) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: u.Number()}, nil
}
