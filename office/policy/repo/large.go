package repo

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/klauspost/compress/zlib"
)

// storage writes large objects sooner than the library, which spends most of a
// change to a large office on compressing them. git's own packing does that later.
type storage struct{ *filesystem.Storage }

const large = 32 << 10

func (s storage) SetEncodedObject(o plumbing.EncodedObject) (plumbing.Hash, error) {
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
	fs := s.Filesystem()
	f, err := fs.TempFile("objects", "tmp_obj_")
	if err != nil {
		return id, err
	}
	buffered := bufio.NewWriterSize(f, 64<<10)
	w, _ := zlib.NewWriterLevel(buffered, level) // the level is valid
	fmt.Fprintf(w, "%s %d\x00", o.Type(), o.Size())
	_, err = io.Copy(w, content)
	if err = errors.Join(err, w.Close(), buffered.Flush(), f.Close()); err != nil {
		return id, errors.Join(err, fs.Remove(f.Name()))
	}
	return id, fs.Rename(f.Name(), looseName(id))
}

func looseName(id plumbing.Hash) string {
	return filepath.Join("objects", id.String()[:2], id.String()[2:])
}

// read returns an object's content. It spares one that has a file of its own the library's copying and hashing.
func (s storage) read(kind plumbing.ObjectType, id plumbing.Hash) ([]byte, error) {
	if packed, err := os.ReadFile(filepath.Join(s.Filesystem().Root(), looseName(id))); err == nil && len(packed) >= large {
		var whole bytes.Buffer
		whole.Grow(len(packed) + bytes.MinRead)
		r, err := zlib.NewReader(bytes.NewReader(packed))
		if err == nil {
			_, err = whole.ReadFrom(r)
		}
		if header, content, _ := bytes.Cut(whole.Bytes(), []byte{0}); err == nil && string(header) == fmt.Sprintf("%s %d", kind, len(content)) {
			return content, nil
		}
	}
	o, err := s.EncodedObject(kind, id)
	if err != nil {
		return nil, err
	}
	content, err := o.Reader()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
