package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/text"
)

func TestACutNeverSplitsACharacter(t *testing.T) {
	assert.Equal(t, "ééé", text.Cut("ééé", 6))
	assert.Equal(t, "é…", text.Cut("éééé", 6))
	assert.Equal(t, "…é", text.Tail("éééé", 6))
	assert.Equal(t, "a\uFFFD", text.Cut("a\xff", 6))
}

func TestTextCannotDriveATerminal(t *testing.T) {
	assert.Equal(t, "a\uFFFD[2J\uFFFD\uFFFD\uFFFD\n\té", text.ForTerminal("a\x1b[2J\r\u009b\u202e\n\té"))
}

func TestALineKeepsOneSpaceBetweenItsWords(t *testing.T) {
	const typed = " a\r\n\tb\u2028c\x1bd\u202ee "
	assert.Equal(t, "a b c\x1bd\u202ee", text.OneLine(typed))
	assert.Equal(t, "a b c d e", text.VisibleLine(typed))
}
