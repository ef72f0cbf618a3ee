package admin

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// FileDestination says where content goes: to a new file with a name and a
// place, or to the next version of a file.
type FileDestination struct {
	Name string `json:"name" doc:"A new file's name: up to 255 bytes, with no slash."`
	PlaceInput
	ID              files.ID `json:"id" max:"64" doc:"The file to update, instead of a name and a place."`
	ExpectedVersion int      `json:"expected_version" min:"1" doc:"The version of that file on which the change is based."`
	ContentType     string   `json:"content_type" doc:"A media type. Without it an updated file keeps its type."`
}

func (in FileDestination) file() files.ID { return in.ID }

func (in FileDestination) destination(v *kit.View) (files.Destination, error) {
	place, err := in.place(v)
	if in.ID == "" {
		place = place.Or(files.Shared)
	}
	return files.Destination{Name: in.Name, Place: place, File: in.ID, ExpectedVersion: in.ExpectedVersion, ContentType: in.ContentType}, err
}

// FilesTextInput is the input of files_text.
type FilesTextInput struct {
	FileDestination
	Text string `json:"text" required:"true" maxbytes:"262144" doc:"The whole text."`
}

// FilesUploadInput is the input of files_upload.
type FilesUploadInput struct {
	tools.Upload
	FileDestination
	SHA256 string `json:"sha256" doc:"The content's SHA-256 in hexadecimal, which is checked."`
}

// FolderCreateInput is the input of files_folders_create.
type FolderCreateInput struct {
	Name string `json:"name" required:"true" doc:"Up to 255 bytes, with no slash."`
	PlaceInput
}

// FilesOrganizeInput is the input of files_organize and files_restore_trash.
type FilesOrganizeInput struct {
	FileInput
	Name     string   `json:"name" min:"1" doc:"A new name."`
	FolderID files.ID `json:"folder_id" max:"64" doc:"A folder to move it to."`
	Agent    string   `json:"agent" max:"64" doc:"The slug of an agent to the top of whose vault to move it."`
	Shared   bool     `json:"shared" doc:"Move it to the top of the shared folders."`
}

// FilesTrashInput is the input of files_trash.
type FilesTrashInput struct {
	FileInput
	ExpectedVersion int `json:"expected_version" min:"1" doc:"Refuse if the file is not at this version."`
}

// FilesRestoreInput is the input of files_restore.
type FilesRestoreInput struct {
	FileInput
	Version         int `json:"version" required:"true" min:"1" record:"true" doc:"The version to bring back."`
	ExpectedVersion int `json:"expected_version" required:"true" min:"1" doc:"The file's current version."`
}

// changeFile makes a handler of a rule, and presents the item that it returns.
func changeFile[In any](rule func(*kit.Tx, *In) (*files.Item, error)) func(*kit.Tx, *In) (File, error) {
	return func(tx *kit.Tx, in *In) (File, error) {
		it, err := rule(tx, in)
		if err != nil {
			return File{}, err
		}
		return showFile(tx.View, it), nil
	}
}

// organizeBy returns a handler that applies a rule to the item, name and place.
func organizeBy(rule func(*kit.Tx, files.ID, string, files.Place) (*files.Item, error)) func(*kit.Tx, *FilesOrganizeInput) (File, error) {
	return changeFile(func(tx *kit.Tx, in *FilesOrganizeInput) (*files.Item, error) {
		to, err := PlaceInput{in.FolderID, SpaceInput{in.Agent}}.place(tx.View)
		switch {
		case err != nil:
			return nil, err
		case in.Shared && in.Agent != "":
			return nil, fault.New(fault.Invalid, "give agent or shared, not both")
		case in.Shared:
			to.Space = files.Shared
		}
		return rule(tx, in.ID, in.Name, to)
	})
}

func fileWriteTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[FilesTextInput, File]{
			Name:        "files_text",
			Title:       "Write a text file",
			Description: "Creates a file, or gives one a new version, from up to 262,144 bytes of text.",
			Permission:  policy.FilesWrite,
			Target:      onFile[FilesTextInput](),
			Write: changeFile(func(tx *kit.Tx, in *FilesTextInput) (*files.Item, error) {
				to, err := in.destination(tx.View)
				if err != nil {
					return nil, err
				}
				return files.WriteText(tx, to, in.Text)
			}),
		},
		kit.Tool[FilesUploadInput, File]{
			Name:        "files_upload",
			Title:       "Upload a file",
			Description: "Creates a file, or gives one a new version, from a stream of up to 2 GiB.",
			Permission:  policy.FilesWrite,
			Target:      onFile[FilesUploadInput](),
			Effect: func(tx *kit.Tx, in *FilesUploadInput) (kit.Act[File], error) {
				to, err := in.destination(tx.View)
				if err != nil {
					return nil, err
				}
				return shared.UploadFile(tx, o.Files, to, in.Upload, in.SHA256, showFile)
			},
		},
		kit.Tool[FolderCreateInput, File]{
			Name:        "files_folders_create",
			Title:       "Create a folder",
			Description: "Creates a folder. Folders nest 32 deep.",
			Permission:  policy.FilesWrite,
			Target:      shared.OnFile(func(in *FolderCreateInput) files.ID { return in.FolderID }),
			Write: changeFile(func(tx *kit.Tx, in *FolderCreateInput) (*files.Item, error) {
				place, err := in.place(tx.View)
				if err != nil {
					return nil, err
				}
				return files.CreateFolder(tx, in.Name, place.Or(files.Shared))
			}),
		},
		kit.Tool[FilesOrganizeInput, File]{
			Name:        "files_organize",
			Title:       "Rename or move",
			Description: "Renames or moves a file or a folder. Moving it to the shared folders shows the whole office all its versions.",
			Permission:  policy.FilesWrite,
			Target:      onFile[FilesOrganizeInput](),
			Idempotent:  true,
			Write:       organizeBy(files.Organize),
		},
		kit.Tool[FilesRestoreInput, File]{
			Name:        "files_restore",
			Title:       "Restore a version",
			Description: "Makes the content of an earlier version a file's next version.",
			Permission:  policy.FilesWrite,
			Target:      onFile[FilesRestoreInput](),
			Write: changeFile(func(tx *kit.Tx, in *FilesRestoreInput) (*files.Item, error) {
				return files.Revert(tx, in.ID, in.Version, in.ExpectedVersion)
			}),
		},
	}
}

func fileTrashTools() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[FilesTrashInput, File]{
			Name:        "files_trash",
			Title:       "Move to the trash",
			Description: "Moves a file or a folder to the trash, from which it can be restored until purge_at.",
			Permission:  policy.FilesWrite,
			Target:      onFile[FilesTrashInput](),
			Destructive: true,
			Write: changeFile(func(tx *kit.Tx, in *FilesTrashInput) (*files.Item, error) {
				return files.Trash(tx, in.ID, in.ExpectedVersion)
			}),
		},
		kit.Tool[FilesOrganizeInput, File]{
			Name:        "files_restore_trash",
			Title:       "Restore from the trash",
			Description: "Takes a file or a folder out of the trash, to where it was unless another name or place is given.",
			Permission:  policy.FilesWrite,
			Target:      onFile[FilesOrganizeInput](),
			Write:       organizeBy(files.Restore),
		},
		kit.Tool[FileInput, Done]{
			Name:        "files_delete",
			Title:       "Delete for good",
			Description: "Deletes a file or a folder from the trash, with every version. What others created in the shared folders also takes config.manage.",
			Permission:  policy.FilesWrite,
			Target:      onFile[FileInput](),
			Destructive: true,
			Write: func(tx *kit.Tx, in *FileInput) (Done, error) {
				return Done{"deleted"}, files.Delete(tx, in.ID)
			},
		},
	}
}
