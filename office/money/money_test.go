package money_test

import (
	"math"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/officed/officed/office/money"
)

func TestParseIsExact(t *testing.T) {
	for text, want := range map[string]money.USD{
		"5": 5_000_000, "0.1": 100_000, ".25": 250_000, "5.": 5_000_000, " $1.25 ": 1_250_000, "-$2": -2_000_000,
		"0.000001": 1, "1e-6": 1, "1.5E2": 150_000_000, "010": 10_000_000, "0.29": 290_000, "1.2500000": 1_250_000,
		"999999999.999999": 999_999_999_999_999,
	} {
		got, err := money.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestParseRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for text, want := range map[string]string{
		"": "number of dollars", "1,000": "separator", "0x10": "number", "1/2": "number", ".inf": "number", "€5": "number",
		"1e999999999": "number", "0.0000001": "six decimal places", "1000000001": "billion", "-1e30": "billion",
	} {
		_, err := money.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestStringKeepsCentsAndEveryFurtherDigit(t *testing.T) {
	for amount, want := range map[money.USD]string{
		0: "$0.00", 1_250_000: "$1.25", 5_000_000: "$5.00", 125: "$0.000125", -500_000: "-$0.50",
		math.MinInt64: "-$9223372036854.775808",
	} {
		assert.Equal(t, want, amount.String())
	}
}

func TestAmountsAreNumbersInJSONAndYAML(t *testing.T) {
	amounts := []money.USD{0, 5 * money.Dollar, 125 * money.Cent, 1}
	asJSON, err := json.Marshal(amounts)
	require.NoError(t, err)
	assert.Equal(t, "[0,5,1.25,0.000001]", string(asJSON))
	asYAML, err := yaml.Marshal(amounts)
	require.NoError(t, err)
	assert.Equal(t, "- 0\n- 5\n- 1.25\n- 0.000001\n", string(asYAML))

	var fromJSON []money.USD
	require.NoError(t, json.Unmarshal(asJSON, &fromJSON))
	assert.Equal(t, amounts, fromJSON)
	assert.Error(t, json.Unmarshal([]byte(`["5"]`), &fromJSON))
}

func TestEveryAmountSurvivesItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := money.USD(rapid.Int64Range(int64(-money.Max), int64(money.Max)).Draw(t, "amount"))
		for _, text := range []string{want.String(), want.Number()} {
			got, err := money.Parse(text)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("$1.25e3")
	f.Fuzz(func(t *testing.T, text string) {
		if amount, err := money.Parse(text); err == nil {
			again, err := money.Parse(amount.Number())
			require.NoError(t, err)
			require.Equal(t, amount, again)
		}
	})
}
