package files_test

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
)

var full = os.Getenv("OFFICED_FULL") == "1"

// BenchmarkPage reads 20 items by rule on a snapshot, which leaves out the
// fixed cost of a call's entry. One folder holds all the files.
func BenchmarkPage(b *testing.B) {
	sizes := []int{1000, 100_000}
	if full {
		sizes[1] = 1_000_000
	}
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			o := open(b, "")
			fill(b, o, size)
			spaces, page := []files.Space{files.Shared}, files.Page{Limit: 20}
			same := func(it *files.Item) *files.Item { return it }
			run := func(name string, list func(*session.View) ([]*files.Item, string, error)) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						require.NoError(b, o.Office.Store.View(b.Context(), func(v *session.View) error {
							found, _, err := list(v)
							require.Len(b, found, page.Limit)
							return err
						}))
					}
				})
			}
			run("list", func(v *session.View) ([]*files.Item, string, error) { return files.List(v, spaces, page, same) })
			run("tree", func(v *session.View) ([]*files.Item, string, error) {
				l, err := files.Tree(v, files.Place{Space: files.Shared}, page, same)
				return l.Items, l.Next, err
			})
			run("search", func(v *session.View) ([]*files.Item, string, error) {
				return files.Search(v, spaces, "rep", page, same)
			})
		})
	}
}

func fill(b *testing.B, o *officetest.Office, size int) {
	const batch = 1000
	for start := 0; start < size; start += batch {
		require.NoError(b, as(b, o, "ext", func(tx *session.Tx) (err error) {
			for i := start; i < start+batch && err == nil; i++ {
				name := fmt.Sprintf("%07d %s", i, []string{"report", "notes", "plan"}[i%3])
				_, err = files.WriteText(tx, files.Destination{Name: name, Place: files.Place{Space: files.Shared}}, "text")
			}
			return err
		}))
	}
}

// BenchmarkTransfer streams a file up and down over loopback. alloc-KB is all
// that client and server allocate in one transfer, so it bounds their memory.
func BenchmarkTransfer(b *testing.B) {
	sizes := []int64{20 << 20, 200 << 20}
	if full {
		sizes[1] = files.MaxSize
	}
	for _, size := range sizes {
		b.Run(fmt.Sprintf("%dMiB", size>>20), func(b *testing.B) {
			o := officetest.New(b, officetest.Options{Serve: true})
			ext := o.As("ext")
			var id string
			b.Run("upload", measured(size, func(b *testing.B) {
				if id != "" {
					ext.Must("files_trash", args{"fileId": id})
					ext.Must("files_delete", args{"fileId": id})
				}
				require.NoError(b, post(b, o, credentials.Agent, "ext", "files_upload", `{"target":{"name":"large"}}`, noise(size)).Body.Close())
				id = ext.Must("files_list", nil).Text("items.0.fileId")
			}))
			b.Run("download", measured(size, func(b *testing.B) {
				reply := post(b, o, credentials.Agent, "ext", "files_download", "", strings.NewReader(`{"fileId":"`+id+`"}`))
				defer reply.Body.Close()
				n, err := io.Copy(io.Discard, reply.Body)
				require.NoError(b, err)
				require.Equal(b, size, n)
			}))
		})
	}
}

func measured(size int64, transfer func(*testing.B)) func(*testing.B) {
	return func(b *testing.B) {
		b.SetBytes(size)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for b.Loop() {
			transfer(b)
		}
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/1e3/float64(b.N), "alloc-KB")
	}
}
