package agent

import (
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// FileTarget says where content goes: to a new file, or to a file's next version.
type FileTarget struct {
	Name            string    `json:"name,omitzero" doc:"A new file's name: up to 255 bytes, with no slash."`
	FolderID        files.ID  `json:"folderId,omitzero" max:"64" doc:"A new file's folder."`
	Space           FileSpace `json:"space,omitzero" enum:"vault,shared" doc:"With no folderId, a new file goes to the top of your vault unless you say shared."`
	FileID          files.ID  `json:"fileId,omitzero" max:"64" doc:"The file to update."`
	ExpectedVersion int       `json:"expectedVersion,omitzero" min:"1" doc:"The version of that file on which your change is based."`
}

func (t FileTarget) destination(v *kit.View, contentType string) files.Destination {
	d := files.Destination{
		Name: t.Name, Place: t.Space.place(v, t.FolderID),
		File: t.FileID, ExpectedVersion: t.ExpectedVersion, ContentType: contentType,
	}
	if t.FileID == "" {
		d.Place = t.Space.placeOrVault(v, t.FolderID)
	}
	return d
}

// FilesTextInput is the input of files_text.
type FilesTextInput struct {
	Target      FileTarget `json:"target" required:"true" doc:"{name, folderId?} for a new file, or {fileId, expectedVersion} to update one."`
	Text        string     `json:"text" required:"true" maxbytes:"262144" doc:"The whole text."`
	ContentType string     `json:"contentType" doc:"A media type. Without it a new file is text/plain, and an updated one keeps its type."`
}

// FolderCreateInput is the input of files_folders_create.
type FolderCreateInput struct {
	Name     string    `json:"name" required:"true" doc:"Up to 255 bytes, with no slash."`
	ParentID files.ID  `json:"parentId" max:"64" doc:"The folder to create it in."`
	Space    FileSpace `json:"space" enum:"vault,shared" doc:"With no parentId, it goes to the top of your vault unless you say shared."`
}

// FilesOrganizeInput is the input of files_organize and files_restore_trash.
type FilesOrganizeInput struct {
	ItemInput
	Name     string    `json:"name" min:"1" doc:"A new name."`
	ParentID files.ID  `json:"parentId" max:"64" doc:"A folder to move it to."`
	Space    FileSpace `json:"space" enum:"vault,shared" doc:"A space to whose top to move it."`
}

// organizeBy returns a handler that applies a rule to the item, name and place.
func organizeBy(rule func(*kit.Tx, files.ID, string, files.Place) (*files.Item, error)) func(*kit.Tx, *FilesOrganizeInput) (File, error) {
	return func(tx *kit.Tx, in *FilesOrganizeInput) (File, error) {
		item, parent := in.ItemInput, in.ParentID
		if item.FileID != "" && parent == "" { // beside a file, a folder is where it goes, as in files_text
			parent, item.FolderID = item.FolderID, ""
		}
		id, err := item.id()
		if err != nil {
			return File{}, err
		}
		return changedFile(tx)(rule(tx, id, in.Name, in.Space.place(tx.View, parent)))
	}
}

// FilesTrashInput is the input of files_trash.
type FilesTrashInput struct {
	ItemInput
	ExpectedVersion int `json:"expectedVersion" min:"1" doc:"Refuse if the file is not at this version."`
}

const (
	toolTrash        = "files_trash"
	toolRestoreTrash = "files_restore_trash"
	toolRestore      = "files_restore"
)

func fileWriteTools() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[FilesTextInput, File]{
			Name:        "files_text",
			Title:       "Write a text file",
			Description: "Creates a file, or gives one a new version, from up to 262,144 bytes of text. Earlier versions are kept. Shared folders also take files.share.",
			Permission:  policy.CapFilesWrite,
			Target:      shared.OnFile(func(in *FilesTextInput) files.ID { return in.Target.FileID }),
			Write: func(tx *kit.Tx, in *FilesTextInput) (File, error) {
				return changedFile(tx)(files.WriteText(tx, in.Target.destination(tx.View, in.ContentType), in.Text))
			},
		},
		kit.Tool[FolderCreateInput, File]{
			Name:        "files_folders_create",
			Title:       "Create a folder",
			Description: "Creates a folder. Folders nest 32 deep.",
			Permission:  policy.CapFilesWrite,
			Target:      shared.OnFile(func(in *FolderCreateInput) files.ID { return in.ParentID }),
			Write: func(tx *kit.Tx, in *FolderCreateInput) (File, error) {
				return changedFile(tx)(files.CreateFolder(tx, in.Name, in.Space.placeOrVault(tx.View, in.ParentID)))
			},
		},
		kit.Tool[FilesOrganizeInput, File]{
			Name:        "files_organize",
			Title:       "Rename or move",
			Description: "Renames or moves a file or a folder. Moving it to the shared folders shows the whole office all its versions.",
			Permission:  policy.CapFilesWrite,
			Target:      onItem[FilesOrganizeInput](),
			Idempotent:  true,
			Write:       organizeBy(files.Organize),
		},
		kit.Tool[FilesTrashInput, File]{
			Name:        toolTrash,
			Title:       "Move to the trash",
			Description: "Moves a file or a folder to the trash, from which it can be restored until purgeAt.",
			Permission:  policy.CapFilesWrite,
			Target:      onItem[FilesTrashInput](),
			Destructive: true,
			Write: func(tx *kit.Tx, in *FilesTrashInput) (File, error) {
				id, err := in.id()
				if err != nil {
					return File{}, err
				}
				return changedFile(tx)(files.Trash(tx, id, in.ExpectedVersion))
			},
		},
		kit.Tool[FilesOrganizeInput, File]{
			Name:        toolRestoreTrash,
			Title:       "Restore from the trash",
			Description: "Takes a file or a folder out of the trash, to where it was unless you give another name or place.",
			Permission:  policy.CapFilesWrite,
			Target:      onItem[FilesOrganizeInput](),
			Write:       organizeBy(files.Restore),
		},
	}
}
