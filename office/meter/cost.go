package meter

import (
	"math/big"
	"regexp"

	"github.com/officed/officed/office/money"
)

// regionalPercent is billed for inference that is kept in one region. At
// Anthropic an account can make that its default, which only the reply shows.
const regionalPercent = 110

// regionalHosts are where OpenAI keeps it so, which no reply shows.
var regionalHosts = regexp.MustCompile(`(?i)^https://[a-z]{2}\.api\.openai\.com([:/]|$)`)

// tokens is what one request used. No token is in two of the counts.
type tokens struct {
	input, output, cacheRead, cacheWrite, cacheWriteHour int
	regional                                             bool
}

func (t tokens) prompt() int { return t.input + t.cacheRead + t.cacheWrite + t.cacheWriteHour }

func (t tokens) total() int { return t.prompt() + t.output }

func (p Price) ratesFor(prompt int) Rates {
	if p.LongAbove > 0 && prompt > p.LongAbove {
		return p.Long
	}
	return p.Rates
}

// cost rounds up to a micro-dollar.
func (r Rates) cost(t tokens) money.USD {
	var sum, term big.Int
	for _, part := range [...][2]int64{
		{int64(t.input), int64(r.Input)}, {int64(t.output), int64(r.Output)}, {int64(t.cacheRead), int64(r.CacheRead)},
		{int64(t.cacheWrite), int64(r.CacheWrite)}, {int64(t.cacheWriteHour), int64(r.CacheWriteHour)},
	} {
		sum.Add(&sum, term.Mul(big.NewInt(part[0]), big.NewInt(part[1])))
	}
	percent := int64(100)
	if t.regional {
		percent = regionalPercent
	}
	const divisor = 100 * 1_000_000
	sum.Mul(&sum, big.NewInt(percent)).Add(&sum, big.NewInt(divisor-1)).Quo(&sum, big.NewInt(divisor))
	if sum.Cmp(big.NewInt(int64(money.Max))) > 0 {
		return money.Max
	}
	return money.USD(sum.Int64())
}

func (p Price) cost(t tokens) money.USD { return p.ratesFor(t.prompt()).cost(t) }

// ceiling is the most that a request can use, apart from its output.
type ceiling struct {
	prompt int
	// hour says that it may be cached for an hour, and regional that it may be
	// billed at [regionalPercent].
	hour, regional bool
}

// worst is the most that a request can be billed: with each token of the prompt
// at the dearest rate that it could have, and all of the output used.
func (p Price) worst(c ceiling, output int) money.USD {
	r := p.ratesFor(c.prompt)
	r.Input = max(r.Input, r.CacheRead, r.CacheWrite)
	if c.hour {
		r.Input = max(r.Input, r.CacheWriteHour)
	}
	return r.cost(tokens{input: c.prompt, output: output, regional: c.regional})
}
