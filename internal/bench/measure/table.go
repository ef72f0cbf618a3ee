package measure

import (
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Table prints a Markdown table, each row as soon as it is measured.
type Table struct{ w io.Writer }

// NewTable prints the header.
func NewTable(w io.Writer, columns ...string) Table {
	fmt.Fprintf(w, "| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
	return Table{w}
}

// Row prints one row.
func (t Table) Row(cells ...string) { fmt.Fprintf(t.w, "| %s |\n", strings.Join(cells, " | ")) }

// End prints the blank line that closes a table.
func (t Table) End() { fmt.Fprintln(t.w) }

// Count spells a whole number with thousands separators.
func Count[N int | int64 | uint64 | float64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%.0f", float64(n))
}

// Ratio spells a over b, such as "2.50x".
func Ratio[N ~int64 | ~float64](a, b N) string { return fmt.Sprintf("%.2fx", float64(a)/float64(b)) }

// Duration spells d to three digits.
func Duration(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

// Megabytes spells a size.
func Megabytes(bytes uint64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
