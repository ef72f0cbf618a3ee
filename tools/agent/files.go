package agent

import (
	"cmp"
	"slices"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// FileSpace is where an agent keeps files, as its tools spell it.
type FileSpace string

// The spaces that an agent can reach.
const (
	SpaceVault  FileSpace = "vault"
	SpaceShared FileSpace = "shared"
)

// place returns a folder, or the top of s. With neither it names nothing.
func (s FileSpace) place(v *kit.View, folder files.ID) files.Place {
	switch s {
	case SpaceVault:
		return files.Place{Space: files.Vault(v.Me.ID), Folder: folder}
	case SpaceShared:
		return files.Place{Space: files.Shared, Folder: folder}
	}
	return files.Place{Folder: folder}
}

func (s FileSpace) placeOrVault(v *kit.View, folder files.ID) files.Place {
	return s.place(v, folder).Or(files.Vault(v.Me.ID))
}

// orBoth returns the spaces that a list covers.
func (s FileSpace) orBoth(v *kit.View) []files.Space {
	if s == "" {
		return []files.Space{files.Vault(v.Me.ID), files.Shared}
	}
	return []files.Space{s.place(v, "").Space}
}

// File is a file or a folder.
type File struct {
	Kind     files.Kind `json:"kind" doc:"file or folder."`
	FileID   files.ID   `json:"fileId,omitzero" doc:"A file's id."`
	FolderID files.ID   `json:"folderId,omitzero" doc:"A folder's own id."`
	Name     string     `json:"name"`
	Space    FileSpace  `json:"space"`
	Path     string     `json:"path"`
	ParentID files.ID   `json:"parentId,omitzero" doc:"The folder that holds it. Absent at the top of a space."`
	*FileRevision
	CreatedAt time.Time `json:"createdAt"`
	TrashedAt time.Time `json:"trashedAt,omitzero"`
	PurgeAt   time.Time `json:"purgeAt,omitzero" doc:"When the trash deletes it for good."`
}

// FileRevision is one version of a file.
type FileRevision struct {
	Version      int            `json:"version"`
	UploadID     files.UploadID `json:"uploadId"`
	Size         int64          `json:"size" doc:"In bytes."`
	ContentType  string         `json:"contentType"`
	AuthorID     people.ID      `json:"authorId,omitzero"`
	WrittenAt    time.Time      `json:"writtenAt"`
	RestoredFrom int            `json:"restoredFrom,omitzero" doc:"The version whose content it brought back."`
}

func showRevision(r files.Revision) FileRevision {
	return FileRevision{r.Version, r.Content, r.Size, r.ContentType, r.Author, r.Written, r.RestoredFrom}
}

func showFileAt(v *kit.View, it *files.Item, r files.Revision) File {
	f := File{Kind: it.Kind, Name: it.Name, Space: SpaceVault, Path: files.Path(v, it), ParentID: it.Parent, CreatedAt: it.Created}
	if it.Space == files.Shared {
		f.Space = SpaceShared
	}
	if it.Kind == files.Folder {
		f.FolderID = it.ID
	} else {
		f.FileID, f.FileRevision = it.ID, new(showRevision(r))
	}
	if it.Trash != nil {
		f.TrashedAt, f.PurgeAt = it.Trash.At, it.Trash.Until
	}
	return f
}

func showFiles(v *kit.View) func(*files.Item) File {
	return func(it *files.Item) File { return showFileAt(v, it, it.Current) }
}

// changedFile presents the result of a rule.
func changedFile(tx *kit.Tx) func(*files.Item, error) (File, error) {
	return func(it *files.Item, err error) (File, error) {
		if err != nil {
			return File{}, err
		}
		return showFileAt(tx.View, it, it.Current), nil
	}
}

// ItemInput names a file or a folder.
type ItemInput struct {
	FileID   files.ID `json:"fileId" max:"64" doc:"The file. Give this or folderId."`
	FolderID files.ID `json:"folderId" max:"64" doc:"The folder, with all that it holds."`
}

func (in ItemInput) id() (files.ID, error) {
	if (in.FileID == "") == (in.FolderID == "") {
		return "", fault.New(fault.Invalid, "give exactly one of fileId and folderId").
			Advise("Name what to act on with one of them. A folder to move it to is parentId.")
	}
	return in.named(), nil
}

func (in ItemInput) named() files.ID { return cmp.Or(in.FileID, in.FolderID) }

// onItem is the target of a tool whose input embeds [ItemInput].
func onItem[In interface{ named() files.ID }]() kit.Finder[In] {
	return shared.OnFile(func(in *In) files.ID {
		return (*in).named()
	})
}

func fileTools(o *office.Office) []kit.Declaration {
	return slices.Concat(fileReadTools(o), fileWriteTools(), fileTransferTools(o), fileStatusTools(o))
}
