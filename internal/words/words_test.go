package words_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/words"
)

func TestWordsLoseCaseAndAccentsButNotVowels(t *testing.T) {
	for text, want := range map[string]string{
		"Résumé, Re\u0301sume\u0301": "resume resume",
		"\uFEFFStraße\r\nＡＰＩ":        "strasse api",
		"Q3Report_final.md":          "q3report final md",
		"東京x":                        "東 京 x",
		"काम कम":                     "काम कम",
		"?! ❤️":                      "",
	} {
		assert.Equal(t, want, strings.Join(words.Split(text), " "), text)
	}
	assert.Equal(t, []string{"q", "3", "report", "final"}, words.Parts("Q3ReportFinal"))
}
