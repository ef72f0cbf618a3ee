package policy

import (
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/officed/officed/internal/yamlfile"
)

// FileLimits is the key files of office.yaml.
type FileLimits struct {
	// Storage is the most bytes that files and attachments may take in all.
	Storage int64
	// TrashDays is how long a trashed item can be restored.
	TrashDays int
}

var defaultFiles = FileLimits{Storage: 20 * humanize.GByte, TrashDays: 30}

var filesMapping = newMapping(keys[FileLimits]{
	"storage": func(f *FileLimits, v value) { f.Storage = readSize(v) },
	"trash_days": func(f *FileLimits, v value) {
		if f.TrashDays = readCount(v); f.TrashDays > maxTrashDays {
			v.Errorf("trash_days can be at most %d", maxTrashDays)
		}
	},
})

// readSize wants a unit, since a bare 20 could be meant as gigabytes, and no
// comma, since 1,5 GB could be meant as 1.5.
func readSize(v value) int64 {
	text := v.Word()
	size, err := humanize.ParseBytes(text)
	if text != "" && (err != nil || size > humanize.EByte || strings.Contains(text, ",") || size > 0 && !strings.ContainsFunc(text, unicode.IsLetter)) {
		v.Errorf("%s is not a size such as 500 MB or 1.5 GB", yamlfile.Quote(text))
		return 0
	}
	return int64(size)
}
