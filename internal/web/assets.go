package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"sync"
	"time"
)

//go:embed static templates
var embedded embed.FS

type asset struct {
	content []byte
	version string
}

// assets holds the files under static. All the stylesheets are served as
// app.css, in the order of their names.
var assets = sync.OnceValue(func() map[string]asset {
	all := map[string]asset{}
	files, _ := fs.Glob(embedded, "static/*") // embedded files cannot fail to be read
	for _, file := range files {
		name := path.Base(file)
		if path.Ext(name) == ".css" {
			name = "app.css"
		}
		content, _ := embedded.ReadFile(file)
		content = append(all[name].content, content...)
		all[name] = asset{content, digest(string(content))}
	}
	return all
})

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	a, ok := assets()[r.PathValue("name")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "public, max-age=3600")
	if r.URL.RawQuery == a.version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeContent(w, r, r.PathValue("name"), time.Time{}, bytes.NewReader(a.content))
}
