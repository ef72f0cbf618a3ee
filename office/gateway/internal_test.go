package gateway

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/secrets"
)

func TestOnlyPublicOrAllowedAddressesPassTheCheck(t *testing.T) {
	passes := func(ip string, allowed ...netip.Prefix) bool { return mayDial(netip.MustParseAddr(ip), allowed) }
	for ip := range strings.FieldsSeq(`0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.0.0.1 127.255.0.1 169.254.1.1 172.16.0.1 172.31.255.255 192.168.0.1
		192.0.0.8 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1
		64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::1 2002:a00:1::1%eth0 2001::1`) {
		assert.False(t, passes(ip), ip)
	}
	for ip := range strings.FieldsSeq(`11.0.0.1 172.32.0.1 100.128.0.1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2a00::1`) {
		assert.True(t, passes(ip), ip)
	}
	lab := netip.MustParsePrefix("10.1.0.0/16")
	assert.True(t, passes("10.1.2.3", lab))
	assert.True(t, passes("::ffff:10.1.2.3", lab))
	assert.False(t, passes("10.2.0.1", lab))
	assert.False(t, mayDial(netip.Addr{}, nil))
}

func TestAKeyInAnAddressDoesNotComeBackFromItsServer(t *testing.T) {
	for address, echoes := range map[string]map[string]string{
		"https://a.example/s/k3Y9x2Qp7Z/mcp": {"bad key k3Y9x2Qp7Z": "bad key [redacted]"},
		"https://a.example/s/ab12cd/mcp":     {"Cannot POST /s/ab12cd/mcp": "Cannot POST /[redacted]/mcp"},
		"https://a.example/ab12cd/mcp":       {"Cannot POST /ab12cd/mcp": "Cannot POST /[redacted]"},
		"https://a.example/github":           {"https://a.example/github": "https://[redacted]", "https://github.com": "https://github.com"},
		"https://a.example/acme/site":        {"https://b.example/acme/site/pulls": "https://b.example/acme/site/pulls"},
		"https://a.example/s/qwerty/mcp":     {"Cannot POST /s/qwerty/mcp": "Cannot POST /[redacted]/mcp"},
		"https://a.example/api/support-desk": {"Ask the support-desk": "Ask the support-desk"},
	} {
		for echo, want := range echoes {
			assert.Equal(t, want, secrets.Redacting(urlCredentials(address)...).Text(echo), address)
		}
	}
}

func portable(t *testing.T, schema string) (string, error) {
	var original any
	require.NoError(t, json.Unmarshal([]byte(schema), &original))
	out, err := portableSchema(original)
	return string(out), err
}

func TestSchemasAreRewrittenIntoWhatEveryClientAccepts(t *testing.T) {
	for in, want := range map[string]string{
		`true`: `{}`,
		`{"type":["null","array"],"description":"d"}`:          `{"type":"array","items":{},"description":"d"}`,
		`{"type":["null","array"],"items":{"type":"string"}}`:  `{"type":"array","items":{"type":"string"}}`,
		`{"anyOf":[{"type":"string"},{"type":"null"}]}`:        `{"type":"string"}`,
		`{"type":["integer","string"],"default":null}`:         `{"anyOf":[{"type":"string"},{"type":"integer"}]}`,
		`{"oneOf":[{"const":"a"},{"type":"array"}]}`:           `{"anyOf":[{"enum":["a"]},{"type":"array","items":{}}]}`,
		`{"type":"number","exclusiveMinimum":true,"x-own":1}`:  `{"type":"number"}`,
		`{"$ref":"#/$defs/a~1b","description":"near"}`:         `{"type":"string","description":"near"}`,
		`{"$ref":"https://example.com/schema"}`:                `{}`,
		`{"allOf":[{"$ref":"#/$defs/tree"}],"required":["n"]}`: `{"type":"object","required":["n"],"properties":{"n":{"type":"object"}}}`,
	} {
		out, err := portable(t, `{"properties":{"p":`+in+`,"never":false,"odd name":{}},
			"$defs":{"a/b":{"type":"string","description":"far"},"tree":{"properties":{"n":{"$ref":"#/$defs/tree"}}}}}`)
		require.NoError(t, err, in)
		assert.JSONEq(t, `{"type":"object","properties":{"p":`+want+`}}`, out, in)
	}
	out, err := portable(t, `{"oneOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"type":"object","properties":{"a":{},"b":{}}}`, out)
	_, err = portable(t, `{"properties":{"odd name":{}},"required":["odd name"]}`)
	assert.Error(t, err)
}

func TestASchemaThatMultipliesAsItIsWrittenOutIsRefused(t *testing.T) {
	var levels []string
	for i := range 10 {
		ref := fmt.Sprintf(`{"$ref":"#/$defs/%d"}`, i+1)
		levels = append(levels, fmt.Sprintf(`"%d":{"anyOf":[%s]}`, i, strings.Repeat(ref+",", 20)+ref))
	}
	_, err := portable(t, `{"$ref":"#/$defs/0","$defs":{`+strings.Join(levels, ",")+`}}`)
	assert.ErrorIs(t, err, errLarge)
}

func FuzzAnySchemaBecomesAPlainObject(f *testing.F) {
	f.Add(`{"anyOf":[{"$ref":"#"},{"properties":{"a":{"type":["array","string"],"enum":[[1],{}],"required":[{},"a"]}}},[],false],"allOf":[{"anyOf":[1,2]}]}`)
	f.Fuzz(func(t *testing.T, schema string) {
		var original any
		if json.Unmarshal([]byte(schema), &original) != nil {
			return
		}
		out, err := portableSchema(original)
		if err != nil {
			return
		}
		var root struct {
			Type       string            `json:"type"`
			Properties map[string]object `json:"properties"`
			AnyOf      any               `json:"anyOf"`
		}
		require.NoError(t, json.Unmarshal(out, &root))
		require.True(t, root.Type == "object" && root.AnyOf == nil, "%s", out)
	})
}
