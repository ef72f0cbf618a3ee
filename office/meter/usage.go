package meter

import (
	"bytes"
	"cmp"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/office/policy"
)

const (
	maxUsageBytes = 16 << 10
	maxWordBytes  = 32
	// maxCount is far above any real count of tokens, and keeps sums in range.
	maxCount = 100_000_000
)

// usage has the fields of all three APIs. A nil count was not reported.
type usage struct {
	Input      *int `json:"input_tokens"`
	Output     *int `json:"output_tokens"`
	Prompt     *int `json:"prompt_tokens"`
	Completion *int `json:"completion_tokens"`
	Total      int  `json:"total_tokens"`

	CacheRead     int `json:"cache_read_input_tokens"`
	CacheWrite    int `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Hour int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Geo string `json:"inference_geo"`

	InputDetails  cached `json:"input_tokens_details"`
	PromptDetails cached `json:"prompt_tokens_details"`
}

type cached struct {
	Read  int `json:"cached_tokens"`
	Write int `json:"cache_write_tokens"`
}

// update takes in a later report. Its counts are totals, and it may leave some out.
func (u *usage) update(later usage) {
	if later.Input != nil && *later.Input == 0 && u.Input != nil {
		later.Input = nil
	}
	u.Input, u.Output = cmp.Or(later.Input, later.Prompt, u.Input), cmp.Or(later.Output, later.Completion, u.Output)
	u.Total, u.Geo = cmp.Or(later.Total, u.Total), cmp.Or(later.Geo, u.Geo)
	u.CacheRead, u.CacheWrite = cmp.Or(later.CacheRead, u.CacheRead), cmp.Or(later.CacheWrite, u.CacheWrite)
	u.CacheCreation = cmp.Or(later.CacheCreation, u.CacheCreation)
	u.InputDetails = cmp.Or(later.InputDetails, later.PromptDetails, u.InputDetails)
}

// tokens reports false unless the counts are whole and make sense.
func (u *usage) tokens(api policy.API) (t tokens, ok bool) {
	if u.Input == nil || u.Output == nil {
		return t, false
	}
	if api == policy.APIAnthropic {
		hour := u.CacheCreation.Hour
		t = tokens{*u.Input, *u.Output, u.CacheRead, u.CacheWrite - hour, hour, u.Geo == "us"}
	} else {
		// The input includes what was cached. Some servers count reasoning only in the total.
		c := u.InputDetails
		t = tokens{input: *u.Input - c.Read - c.Write, output: max(*u.Output, u.Total-*u.Input), cacheRead: c.Read, cacheWrite: c.Write}
	}
	for _, n := range [...]int{t.input, t.output, t.cacheRead, t.cacheWrite, t.cacheWriteHour} {
		if n < 0 || n > maxCount {
			return t, false
		}
	}
	return t, t.prompt() > 0
}

// scanner finds the usage in a reply as it passes, in constant memory. A JSON
// decoder would hold each string whole, and one event can repeat all the output.
//
// A reply is one JSON object, or an event stream with one on each data line.
// Usage is the member "usage" of that object, or of its "message" or "response".
type scanner struct {
	// stream says that the reply has begun, and not as a JSON object. What was
	// asked for does not tell, as some servers never stream.
	begun, stream bool
	usage         usage
	// whole says that the reply came to its proper end, and garbled that a
	// usage could not be read.
	whole, garbled bool

	depth             int
	inString, escaped bool
	// word is the start of the last string, and bare of the line outside any object.
	word, bare []byte
	// names are those of the members that are being read, at depths 1 and 2.
	names [2]string
	// last says that the event being read ends the stream.
	last bool
	// capture holds the usage being read, which started at captureDepth.
	capture      []byte
	captureDepth int
}

func (s *scanner) scan(p []byte) {
	if start := bytes.TrimSpace(p); !s.begun && len(start) > 0 {
		s.begun, s.stream = true, start[0] != '{'
	}
	for _, c := range p {
		if s.captureDepth > 0 && len(s.capture) < maxUsageBytes {
			s.capture = append(s.capture, c)
		}
		switch {
		case s.stream && (c == '\n' || c == '\r'):
			s.garbled = s.garbled || s.captureDepth > 0
			s.depth, s.inString, s.escaped, s.last, s.captureDepth, s.bare = 0, false, false, false, 0, s.bare[:0]
		case s.inString:
			s.quoted(c)
		case s.depth == 0 && c != '{':
			s.outside(c)
		default:
			s.structure(c)
		}
	}
}

func (s *scanner) outside(c byte) {
	if c != ' ' && len(s.bare) < maxWordBytes {
		s.bare = append(s.bare, c)
		s.whole = s.whole || bytes.Equal(s.bare, []byte("data:[DONE]"))
	}
}

func (s *scanner) quoted(c byte) {
	if c == '"' && !s.escaped {
		s.inString = false
		if s.depth == 1 && s.names[0] == "type" {
			switch string(s.word) {
			case "message_stop", "response.completed", "response.incomplete", "response.failed":
				s.last = true
			}
		}
		return
	}
	s.escaped = c == '\\' && !s.escaped
	if len(s.word) < maxWordBytes {
		s.word = append(s.word, c)
	}
}

func (s *scanner) structure(c byte) {
	switch c {
	case '"':
		s.inString, s.word = true, s.word[:0]
	case ':':
		if s.depth <= len(s.names) {
			s.names[s.depth-1] = knownName(s.word)
		}
	case ',':
		if s.depth <= len(s.names) {
			s.names[s.depth-1] = ""
		}
	case '{', '[':
		if c == '{' && s.captureDepth == 0 && s.atUsage() {
			s.capture, s.captureDepth = append(s.capture[:0], c), s.depth
		}
		if s.depth++; s.depth <= len(s.names) {
			s.names[s.depth-1] = ""
		}
	case '}', ']':
		if s.depth--; s.depth == 0 {
			s.whole = s.whole || s.last || !s.stream
		} else if s.depth == s.captureDepth {
			var later usage
			s.garbled = s.garbled || json.Unmarshal(s.capture, &later) != nil
			s.usage.update(later)
			s.captureDepth = 0
		}
	}
}

func (s *scanner) atUsage() bool {
	return s.depth == 1 && s.names[0] == "usage" ||
		s.depth == 2 && s.names[1] == "usage" && (s.names[0] == "message" || s.names[0] == "response")
}

// knownName returns a name that matters to the scanner without allocating, or "".
func knownName(word []byte) string {
	for _, name := range [...]string{"type", "usage", "message", "response"} {
		if string(word) == name {
			return name
		}
	}
	return ""
}

// tokens returns what the reply used, if it was whole and said so.
func (s *scanner) tokens(api policy.API) (tokens, bool) {
	t, ok := s.usage.tokens(api)
	return t, ok && s.whole && !s.garbled
}
