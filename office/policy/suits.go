package policy

import "strings"

// spoken is the one API of each runtime that does not speak them all.
var spoken = map[string]API{RuntimeClaudeCode: APIAnthropic, RuntimeCodex: APIOpenAIResponses}

func speaks(runtime string, api API) bool {
	only, bound := spoken[runtime]
	return !bound || api == only
}

func providerOf(model string) string {
	provider, _, _ := strings.Cut(model, "/")
	return provider
}

// Suits reports whether a runtime speaks the API of a "provider/model". A
// provider that the office lacks is not this check's to refuse.
func (o *Office) Suits(runtime, model string) bool {
	provider, known := o.Providers[providerOf(model)]
	return !known || speaks(runtime, provider.API)
}
