package meter

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
)

// PricesDate is the day on which the built-in prices were last checked.
const PricesDate = "2027-01-02"

// Rates are what a million tokens of each kind cost.
type Rates struct{ Input, Output, CacheRead, CacheWrite, CacheWriteHour money.USD }

// Price is what a model costs.
type Price struct {
	Rates
	// Long applies to all of a request whose prompt has more than LongAbove
	// tokens, if that is set.
	Long      Rates
	LongAbove int
	// Context is the size of the model's window, or zero if it is not known.
	Context int
	// Own marks a price from office.yaml.
	Own bool
	// window is the built-in size of the window, which Context may understate.
	window int
}

// milli is a thousandth of a dollar, the unit of the table.
const milli = money.Cent / 10

// flat takes thousandths of a dollar for a million tokens. Keeping a prompt
// cached for an hour costs twice its input.
func flat(context int, input, output, read, write money.USD) Price {
	return Price{Context: context, Rates: Rates{input * milli, output * milli, read * milli, write * milli, 2 * input * milli}}
}

// above raises the rates of long prompts to percentages of the usual ones.
func (p Price) above(tokens int, prompt, output money.USD) Price {
	p.LongAbove = tokens
	p.Long = Rates{p.Input * prompt / 100, p.Output * output / 100, p.CacheRead * prompt / 100, p.CacheWrite * prompt / 100, p.CacheWriteHour * prompt / 100}
	return p
}

func longGPT(input, output, read, write money.USD) Price {
	return flat(1_050_000, input, output, read, write).above(272_000, 200, 150)
}

// builtIn holds the list prices of the built-in providers.
var builtIn = map[string]map[string]Price{
	anthropic: {
		"claude-fable-5":    flat(1_000_000, 10_000, 50_000, 1000, 12_500),
		"claude-fable-5-1":  flat(1_000_000, 10_000, 50_000, 250, 12_500),
		"claude-fable-5-2":  flat(1_000_000, 8000, 40_000, 200, 10_000),
		"claude-haiku-4-5":  flat(200_000, 1000, 5000, 100, 1250),
		"claude-haiku-5-5":  flat(1_000_000, 100, 500, 10, 125).above(100_000, 500, 500),
		"claude-opus-4-5":   flat(200_000, 5000, 25_000, 500, 6250),
		"claude-opus-4-6":   flat(1_000_000, 5000, 25_000, 500, 6250),
		"claude-opus-4-7":   flat(1_000_000, 5000, 25_000, 500, 6250),
		"claude-opus-4-8":   flat(1_000_000, 5000, 25_000, 500, 6250),
		"claude-opus-5":     flat(1_000_000, 5000, 25_000, 500, 6250),
		"claude-opus-5-5":   flat(1_000_000, 4000, 20_000, 200, 5000),
		"claude-sonnet-4-5": flat(200_000, 3000, 15_000, 300, 3750).above(200_000, 200, 150), // a beta header can widen the window
		"claude-sonnet-4-6": flat(1_000_000, 3000, 15_000, 300, 3750),
		"claude-sonnet-5":   flat(1_000_000, 2000, 10_000, 200, 2500),
		"claude-sonnet-5-5": flat(1_000_000, 2000, 10_000, 100, 2500),
	},
	openAI: {
		"gpt-4.1":       flat(1_050_000, 2000, 8000, 500, 2000),
		"gpt-4.1-mini":  flat(1_050_000, 400, 1600, 100, 400),
		"gpt-4o":        flat(128_000, 2500, 10_000, 1250, 2500),
		"gpt-4o-mini":   flat(128_000, 150, 600, 75, 150),
		"gpt-5":         flat(400_000, 1250, 10_000, 125, 1250),
		"gpt-5-mini":    flat(400_000, 250, 2000, 25, 250),
		"gpt-5-nano":    flat(400_000, 50, 400, 5, 50),
		"gpt-5.1":       flat(400_000, 1250, 10_000, 125, 1250),
		"gpt-5.2":       flat(400_000, 1750, 14_000, 175, 1750),
		"gpt-5.3-codex": flat(400_000, 1750, 14_000, 175, 1750),
		"gpt-5.4":       longGPT(2500, 15_000, 250, 2500),
		"gpt-5.4-mini":  flat(400_000, 750, 4500, 75, 750),
		"gpt-5.4-nano":  flat(400_000, 200, 1250, 20, 200),
		"gpt-5.5":       longGPT(5000, 30_000, 500, 5000),
		"gpt-5.6-luna":  longGPT(200, 1200, 20, 250),
		"gpt-5.6-sol":   longGPT(5000, 30_000, 500, 6250), // without its promotion, which may end on any day
		"gpt-5.6-terra": longGPT(2000, 12_000, 200, 2500),
		"gpt-6-astra":   longGPT(10_000, 50_000, 1000, 12_500),
		"gpt-6-luna":    longGPT(100, 500, 10, 125),
		"gpt-6-sol":     longGPT(2000, 10_000, 200, 2500),
		"gpt-6.1-sol":   longGPT(2000, 10_000, 100, 2500),
		"gpt-6.1-terra": longGPT(1000, 5000, 50, 1250),
		"gpt-6.2-astra": longGPT(8000, 40_000, 400, 10_000),
		"gpt-6.2-sol":   longGPT(2000, 10_000, 100, 2500),
	},
}

// snapshot is the date that ends the id of one fixed version of a Claude model.
var snapshot = regexp.MustCompile(`-20\d{6}$`)

// PriceOf returns a model's price: that of office.yaml, or else the built-in one.
func PriceOf(office *policy.Office, provider, model string) (Price, bool) {
	listed, known := builtIn[provider][model]
	if !known && provider == anthropic {
		listed, known = builtIn[provider][snapshot.ReplaceAllString(model, "")]
	}
	own, ok := office.Providers[provider].Prices[model]
	if !ok {
		return listed, known
	}
	return Price{
		Rates:   Rates{own.Input, own.Output, own.CacheRead, own.CacheWrite, max(own.CacheWrite, 2*own.Input)},
		Context: cmp.Or(own.Context, listed.Context), window: listed.Context, Own: true,
	}, true
}

// Priced returns the ids of a provider's models that have a price, in order.
func Priced(office *policy.Office, provider string) []string {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(builtIn[provider])), maps.Keys(office.Providers[provider].Prices))
	slices.Sort(ids)
	return slices.Compact(ids)
}
