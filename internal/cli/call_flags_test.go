package cli

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
)

func TestEachFieldOfEachToolHasAFlagOfItsOwn(t *testing.T) {
	infos, err := officed.Config{}.Describe()
	require.NoError(t, err)
	for _, info := range infos {
		line, err := newCallLine(remoteTool{input: info.InputSchema, uploads: info.Uploads, downloads: info.Downloads})
		require.NoError(t, err)
		seen := map[string]bool{}
		for _, flag := range line.flags() {
			assert.False(t, seen[flag], "%s.%s has %s twice", info.Table, info.Name, flag)
			seen[flag] = true
		}
	}
}

func FuzzCallLine(f *testing.F) {
	tool := remoteTool{input: []byte(`{"properties": {"aText": {"type": "string"}, "b": {"type": "boolean"}, "c": true,
		"list": {"type": "array", "items": {"type": "integer"}}, "o": {"type": "object", "properties": {"n": {"type": ["number", "null"]}}}}}`)}
	f.Add(`--a-text x --b --list 1 --list [2] --o.n=1e3 --c null --args-json {"o":{"m":[]}}`)
	f.Add(`--args-json {"list":[1],"c":null} --list=2 --c [] --b false --print-field a.0 --aText=--b`)
	f.Fuzz(func(t *testing.T, typed string) {
		line, err := parseCall([]remoteTool{tool}, strings.Split(typed, " "))
		if err != nil || strings.Contains(typed, fileSuffix) {
			return
		}
		if args, err := line.arguments(nil); err == nil {
			_, err = json.Marshal(args)
			assert.NoError(t, err)
			for _, v := range line.values {
				if v.field.spelling() == "aText" {
					assert.Equal(t, v.text, args["aText"], "text arrives as it was typed")
				}
			}
		}
	})
}
