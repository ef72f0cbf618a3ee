package files

import (
	"encoding/hex"
	"io"

	"github.com/officed/officed/office/session"
)

// Summary tells a person what an upload holds.
type Summary struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Start is how the content begins, if it is text.
	Start string `json:"start,omitzero"`
}

// Summary describes what an upload from [Keeper.Stage] has received.
func (u *Upload) Summary() Summary {
	s := Summary{Size: u.size, SHA256: hex.EncodeToString(u.sum.Sum(nil))}
	if head := searched(string(u.head)); isText(head) {
		s.Start = head
	}
	return s
}

// Park keeps what an upload has received, as part of no file, until [Unpark].
func (u *Upload) Park(tx *session.Tx) (UploadID, error) {
	if _, ok := held(tx, u.id); !ok {
		return "", errLapsed
	}
	u.settle(tx)
	return u.id, nil
}

// Unpark undoes [Upload.Park]. The content stays only if it has become a revision.
func Unpark(tx *session.Tx, id UploadID) { release(tx, id) }

// Parked is the stream of a parked content. An upload takes that content over,
// with no copy and no second charge.
type Parked struct {
	io.Reader
	ID UploadID
}
