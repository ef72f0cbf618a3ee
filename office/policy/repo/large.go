package repo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/klauspost/compress/zlib"
)

// storage writes large objects sooner than the library, which spends most of a
// change to a large office on compressing them. git's own packing does that later.
type storage struct{ *filesystem.Storage }

func (s storage) SetEncodedObject(o plumbing.EncodedObject) (plumbing.Hash, error) {
	const large = 32 << 10
	level := zlib.BestSpeed
	if o.Type() == plumbing.TreeObject {
		level = zlib.NoCompression // it is mostly hashes
	}
	if o.Size() < large || o.Type().IsDelta() {
		return s.Storage.SetEncodedObject(o)
	}
	id := o.Hash()
	if s.HasEncodedObject(id) == nil {
		return id, nil
	}
	content, err := o.Reader()
	if err != nil {
		return id, err
	}
	defer content.Close()
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, level) // the level is valid
	fmt.Fprintf(w, "%s %d\x00", o.Type(), o.Size())
	if _, err := io.Copy(w, content); err != nil {
		return id, err
	}
	if err := w.Close(); err != nil {
		return id, err
	}
	fs, name := s.Filesystem(), id.String()
	f, err := fs.TempFile("objects", "tmp_obj_")
	if err != nil {
		return id, err
	}
	_, err = packed.WriteTo(f)
	if err = errors.Join(err, f.Close()); err != nil {
		return id, errors.Join(err, fs.Remove(f.Name()))
	}
	return id, fs.Rename(f.Name(), filepath.Join("objects", name[:2], name[2:]))
}
