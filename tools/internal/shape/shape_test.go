package shape_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/tools/internal/shape"
)

type cents struct{ raw string }

func (cents) JSONType() string               { return "number" }
func (c cents) MarshalJSON() ([]byte, error) { return []byte(c.raw), nil }

func (c *cents) UnmarshalJSON(b []byte) error {
	if _, fraction, _ := strings.Cut(string(b), "."); len(fraction) > 2 || strings.ContainsAny(string(b), "eE") {
		return errors.New("use at most two decimals")
	}
	c.raw = string(b)
	return nil
}

type page struct {
	Limit int `json:"limit" default:"20" min:"1" max:"50" record:"true"`
}

type file struct {
	Name    string `json:"name" required:"true"`
	Version *uint8 `json:"version"`
}

type input struct {
	page
	Title  string            `json:"title" min:"1" max:"3" doc:"Its name."`
	Text   string            `json:"text" maxbytes:"4"`
	Note   string            `json:"note" record:"true"`
	Status string            `json:"status" enum:"open,done"`
	Loud   bool              `json:"loud" default:"true"`
	Big    int64             `json:"big"`
	Price  *cents            `json:"price" min:"0"`
	Tags   []string          `json:"tags" max:"2" enum:"a,b"`
	Files  []file            `json:"files"`
	Env    map[string]string `json:"env"`
	When   time.Time         `json:"when"`
	Free   jsontext.Value    `json:"free"`
}

func bind(t testing.TB, in *input) shape.Binding {
	s, err := shape.Input(reflect.TypeFor[input]())
	require.NoError(t, err)
	return shape.Binding{Shape: s, Value: reflect.ValueOf(in).Elem()}
}

var accepted = map[string]string{ // arguments, and their canonical form
	``:                                      `{"limit":20,"loud":true}`,
	`null`:                                  `{"limit":20,"loud":true}`,
	`{"limit":null,"title":null}`:           `{"limit":20,"loud":true}`,
	`"{\"limit\":5}"`:                       `{"limit":5,"loud":true}`,
	`{"loud":"false","limit":"7"}`:          `{"limit":7,"loud":false}`,
	`{"limit":5.0,"title":"😀😀😀"}`:           `{"limit":5,"loud":true,"title":"😀😀😀"}`,
	`{"big":9007199254740993}`:              `{"big":9007199254740993,"limit":20,"loud":true}`,
	`{"price":"1.50","tags":"[\"a\"]"}`:     `{"limit":20,"loud":true,"price":1.5,"tags":["a"]}`,
	`{"tags":[],"note":"true"}`:             `{"limit":20,"loud":true,"note":"true","tags":[]}`,
	`{"free":{"b":1,"a":[null]}}`:           `{"free":{"a":[null],"b":1},"limit":20,"loud":true}`,
	`{"env":{"B":"","A":"\u0041"}}`:         `{"env":{"A":"A","B":""},"limit":20,"loud":true}`,
	`{"when":"2027-01-31T09:00Z"}`:          `{"limit":20,"loud":true,"when":"2027-01-31T09:00:00Z"}`,
	`{"when":"20270131T090000Z"}`:           `{"limit":20,"loud":true,"when":"2027-01-31T09:00:00Z"}`,
	`{"when":"2027-01-31 09:00:00.5+0100"}`: `{"limit":20,"loud":true,"when":"2027-01-31T09:00:00.5+01:00"}`,
	`{"when":"2027-01-31T09:00:00Z"}`:       `{"limit":20,"loud":true,"when":"2027-01-31T09:00:00Z"}`,
	`{"files":[{"name":"","version":0}]}`:   `{"files":[{"name":"","version":0}],"limit":20,"loud":true}`,
}

var refused = map[string]string{
	`[]`:                                   "arguments must be a JSON object",
	`{} {}`:                                "arguments must be one JSON value, with nothing after it",
	`{"title":`:                            "title must be valid JSON: unexpected EOF",
	`{"title":"a","title":"b"}`:            "title is given twice",
	`{"env":{"A":"","A":""}}`:              "env.A is given twice",
	"{\"title\":\"\xff\"}":                 "title must be valid JSON: invalid UTF-8",
	`{"Title":"a"}`:                        "Title is not a field; the fields are limit, title, text, note, status, loud, big, price, tags, files, env, when, free",
	`{"title":5}`:                          "title must be a string",
	`{"title":""}`:                         "title must not be empty",
	`{"title":"abcd"}`:                     "title must have at most 3 characters",
	`{"text":"😀a"}`:                        "text must have at most 4 bytes, and has 5",
	`{"status":"Open"}`:                    "status must be one of open, done",
	`{"loud":"yes"}`:                       "loud must be true or false",
	`{"loud":1}`:                           "loud must be true or false",
	`{"limit":0}`:                          "limit must be at least 1",
	`{"limit":"51"}`:                       "limit must be at most 50",
	`{"limit":1.5}`:                        "limit must be a whole number",
	`{"limit":"0x10"}`:                     "limit must be a whole number",
	`{"big":9223372036854775808}`:          "big is out of range",
	`{"big":1e999}`:                        "big is out of range",
	`{"price":-1}`:                         "price must be at least 0",
	`{"price":1.234}`:                      "price is not valid: use at most two decimals",
	`{"tags":"a"}`:                         "tags must be an array",
	`{"tags":["a",null]}`:                  "tags[1] must be a string",
	`{"tags":["c"]}`:                       "tags[0] must be one of a, b",
	`{"tags":["a","a","a"]}`:               "tags must have at most 2 items",
	`{"files":[{}]}`:                       "files[0].name is required",
	`{"files":[{"version":-1}]}`:           "files[0].version must be at least 0",
	`{"files":[{"version":256}]}`:          "files[0].version is out of range",
	`{"when":"2027-01-31T09:00:00"}`:       "when must be a time with its zone, such as 2027-01-31T09:00:00Z",
	`{"when":"2027-01-31T09:00:00+24:00"}`: "when must be a time with its zone, such as 2027-01-31T09:00:00Z",
	`{"when":"tomorrow"}`:                  "when must be a time with its zone, such as 2027-01-31T09:00:00Z",
	`{"free":[]}`:                          "free must be an object",
}

func TestEqualInputsHaveOneCanonicalForm(t *testing.T) {
	for args, want := range accepted {
		b := bind(t, new(input))
		require.Nil(t, shape.Decode([]byte(args), b), args)
		got, err := b.Shape.Canonical(b.Value)
		require.NoError(t, err)
		assert.Equal(t, want, string(got), args)
	}
}

func TestProblemsNameTheFieldAndTheRule(t *testing.T) {
	for args, want := range refused {
		p := shape.Decode([]byte(args), bind(t, new(input)))
		require.NotNil(t, p, args)
		assert.Equal(t, want, p.Error(), args)
	}
}

func TestOnlyAllowListedFieldsAreRecorded(t *testing.T) {
	for note, want := range map[string]string{"": `{"limit":20}`, "n": `{"limit":20,"note":"n"}`, strings.Repeat("n", 600): `{"limit":20,"note":{"bytes":602}}`} {
		got, err := shape.Recorded(bind(t, &input{page: page{20}, Title: "t", Note: note}))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestInputSchema(t *testing.T) {
	got, err := shape.InputSchema(bind(t, new(input)).Shape)
	require.NoError(t, err)
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"properties":{
		"limit":{"type":"integer","default":20,"minimum":1,"maximum":50},
		"title":{"type":"string","description":"Its name.","minLength":1,"maxLength":3},
		"text":{"type":"string","description":"At most 4 bytes of UTF-8."},
		"note":{"type":"string"},
		"status":{"type":"string","enum":["open","done"]},
		"loud":{"type":"boolean","default":true},
		"big":{"type":"integer"},
		"price":{"type":"number","minimum":0},
		"tags":{"type":"array","maxItems":2,"items":{"type":"string","enum":["a","b"]}},
		"files":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["name"],
			"properties":{"name":{"type":"string"},"version":{"type":"integer"}}}},
		"env":{"type":"object","additionalProperties":{"type":"string"}},
		"when":{"type":"string","format":"date-time"},
		"free":{"type":"object"}}}`, string(got))
}

func validator(t testing.TB, schema jsontext.Value) func([]byte) error {
	var parsed jsonschema.Schema
	require.NoError(t, json.Unmarshal(schema, &parsed))
	resolved, err := parsed.Resolve(nil)
	require.NoError(t, err)
	return func(raw []byte) error {
		var value any
		if json.Unmarshal(raw, &value) != nil {
			t.Skip("a number is beyond the validator's range")
		}
		return resolved.Validate(value)
	}
}

type Link struct {
	URL string `json:"url"`
}

type tree struct {
	*Link
	Status   string         `json:"status" enum:"open"`
	Parent   *file          `json:"parent"`
	Owner    *file          `json:"owner,omitzero"`
	Data     jsontext.Value `json:"data"`
	Hash     [4]byte        `json:"hash"`
	Children []*tree        `json:"children"`
}

func TestResultsSatisfyTheirSchema(t *testing.T) {
	s, err := shape.Output(reflect.TypeFor[tree]())
	require.NoError(t, err)
	schema, err := shape.OutputSchema(s)
	require.NoError(t, err)
	validate := validator(t, schema)
	for _, result := range []tree{{}, {Link: &Link{}, Parent: &file{}, Owner: &file{}, Data: []byte(`{"a":1}`), Children: []*tree{nil, {}}}} {
		raw, err := json.Marshal(map[string]tree{"result": result})
		require.NoError(t, err)
		assert.NoError(t, validate(raw), string(raw))
	}
	assert.Error(t, validate([]byte(`{"result":{}}`)))
}

func TestWrongTypesAreRefused(t *testing.T) {
	field := func(typ reflect.Type, tag string) reflect.Type {
		return reflect.StructOf([]reflect.StructField{{Name: "X", Type: typ, Tag: reflect.StructTag(tag)}})
	}
	number := reflect.TypeFor[int]()
	for want, typ := range map[string]reflect.Type{
		"is not a plain struct":   number,
		"no name in a json tag":   field(number, ``),
		"no single JSON type":     field(reflect.TypeFor[[]any](), `json:"x"`),
		"name its unit":           field(reflect.TypeFor[time.Duration](), `json:"x"`),
		"apply only to strings":   field(number, `json:"x" enum:"1"`),
		"tag max":                 field(number, `json:"x" max:"many"`),
		"x must be at most 5":     field(number, `json:"x" max:"5" default:"6"`),
		"only a struct can be em": reflect.TypeFor[tree](),
	} {
		_, err := shape.Input(typ)
		assert.ErrorContains(t, err, want)
	}
}

// Whatever is accepted has a canonical form that fits the schema and decodes to itself.
func FuzzDecode(f *testing.F) {
	for _, seeds := range []map[string]string{accepted, refused} {
		for args := range seeds {
			f.Add([]byte(args))
		}
	}
	f.Fuzz(func(t *testing.T, args []byte) {
		first, second := bind(t, new(input)), bind(t, new(input))
		if shape.Decode(args, first) != nil {
			return
		}
		canonical, err := first.Shape.Canonical(first.Value)
		require.NoError(t, err)
		require.Nil(t, shape.Decode(canonical, second), string(canonical))
		again, err := second.Shape.Canonical(second.Value)
		require.NoError(t, err)
		require.Equal(t, string(canonical), string(again))
		schema, err := shape.InputSchema(first.Shape)
		require.NoError(t, err)
		require.NoError(t, validator(t, schema)(canonical))
	})
}
