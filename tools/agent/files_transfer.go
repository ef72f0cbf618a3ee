package agent

import (
	"context"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// FilesUploadInput is the input of files_upload.
type FilesUploadInput struct {
	tools.Upload
	Target      FileTarget `json:"target" required:"true" doc:"{name, folderId?} for a new file, or {fileId, expectedVersion} to update one."`
	ContentType string     `json:"contentType" doc:"A media type. Without it a new file is application/octet-stream, and an updated one keeps its type."`
	SHA256      string     `json:"sha256" doc:"The content's SHA-256 in hexadecimal, which is checked."`
}

// Checksum is checked on arrival, also if the call then waits for approval.
func (in FilesUploadInput) Checksum() string { return in.SHA256 }

// FileDownload is a file with its content as a stream.
type FileDownload struct {
	File
	tools.Download
}

// FilesRestoreInput is the input of files_restore.
type FilesRestoreInput struct {
	FileID          files.ID `json:"fileId" required:"true" min:"1" max:"64" doc:"The file."`
	Version         int      `json:"version" required:"true" min:"1" record:"true" doc:"The version to bring back."`
	ExpectedVersion int      `json:"expectedVersion" required:"true" min:"1" doc:"The file's current version."`
}

// FileDeleted names what was deleted for good.
type FileDeleted struct {
	FileID   files.ID `json:"fileId,omitzero"`
	FolderID files.ID `json:"folderId,omitzero"`
	Deleted  bool     `json:"deleted"`
}

// fileTransferTools are those that no model is offered.
func fileTransferTools(o *office.Office) []kit.Declaration {
	only := []tools.Via{tools.ViaAPI, tools.ViaCLI}
	return []kit.Declaration{
		kit.Tool[FilesUploadInput, File]{
			Name:        "files_upload",
			Title:       "Upload a file",
			Description: "Creates a file, or gives one a new version, from a stream of up to 2 GiB. Shared folders also take files.share.",
			Permission:  policy.CapFilesWrite,
			Target:      shared.OnFile(func(in *FilesUploadInput) files.ID { return in.Target.FileID }),
			Only:        only,
			Effect: func(tx *kit.Tx, in *FilesUploadInput) (kit.Act[File], error) {
				return shared.UploadFile(tx, o.Files, in.Target.destination(tx.View, in.ContentType), in.Upload, in.SHA256,
					func(v *kit.View, it *files.Item) File { return showFileAt(v, it, it.Current) })
			},
		},
		kit.Tool[FilesGetInput, FileDownload]{
			Name:        "files_download",
			Title:       "Download a file",
			Description: "Streams a file of any size and type.",
			Permission:  policy.CapFilesRead,
			Target:      onFileVersion,
			Only:        only,
			Detached: func(v *kit.View, in *FilesGetInput) (func(context.Context) (FileDownload, error), error) {
				file, source, err := in.find(v, o.Files)
				return func(ctx context.Context) (FileDownload, error) {
					content, err := source.Open(ctx)
					return FileDownload{file, tools.Download{Content: content, Length: file.Size, Filename: file.Name}}, err
				}, err
			},
		},
		kit.Tool[FilesRestoreInput, File]{
			Name:        toolRestore,
			Title:       "Restore a version",
			Description: "Makes the content of an earlier version a file's next version.",
			Permission:  policy.CapFilesWrite,
			Target:      shared.OnFile(func(in *FilesRestoreInput) files.ID { return in.FileID }),
			Only:        only,
			Write: func(tx *kit.Tx, in *FilesRestoreInput) (File, error) {
				return changedFile(tx)(files.Revert(tx, in.FileID, in.Version, in.ExpectedVersion))
			},
		},
		kit.Tool[ItemInput, FileDeleted]{
			Name:        "files_delete",
			Title:       "Delete for good",
			Description: "Deletes a file or a folder from the trash, with every version. In the shared folders you can delete only what you created.",
			Permission:  policy.CapFilesWrite,
			Target:      onItem[ItemInput](),
			Only:        only,
			Destructive: true,
			Write: func(tx *kit.Tx, in *ItemInput) (FileDeleted, error) {
				id, err := in.id()
				if err != nil {
					return FileDeleted{}, err
				}
				return FileDeleted{in.FileID, in.FolderID, true}, files.Delete(tx, id)
			},
		},
	}
}
